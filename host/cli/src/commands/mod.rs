//! The subcommands, and how flags become a driver and a request.

mod add;
mod backfill;
mod build;
mod cache;
mod check;
mod diff;
mod fit;
mod generate;
mod graph;
mod hub;
mod inspect;
mod ls;
#[cfg(feature = "serve")]
mod playground;
mod publish;
mod run;
mod runs;
mod search;
#[cfg(feature = "serve")]
mod serve;
mod test;
mod update;

use std::path::Path;

pub use add::add;
pub use backfill::backfill;
pub use build::build;
pub use cache::cache;
pub use check::check;
pub use diff::diff;
pub use fit::fit;
pub use generate::generate;
pub use graph::graph;
pub use hub::hub;
pub use inspect::inspect;
pub use ls::ls;
#[cfg(feature = "serve")]
pub use playground::playground;
pub use publish::publish;
pub use run::run;
pub use runs::runs;
pub use search::search;
#[cfg(feature = "serve")]
pub use serve::serve;
pub use test::test;
pub use update::update;
use wadi::{Builder, Driver, Error, ErrorKind, Literal, Monitor, Project, Request, Result, split_place};

use crate::args::{ExecutionArgs, GraphArgs, LogFormat, RequestArgs};
use crate::terminal::Terminal;

pub fn new(folder: &Path, terminal: &Terminal) -> Result<()> {
    wadi::new_project(folder)?;
    terminal.say(&format!("created {0}; next: wadi run -C {0}", folder.display()));
    Ok(())
}

/// Without a wadi.toml, flags may say all that one would.
fn project(profile: Option<&str>, is_needed: bool) -> Result<Project> {
    let here =
        std::env::current_dir().map_err(Error::wrap(ErrorKind::Io, "cannot find the working folder"))?;
    match Project::find(&here) {
        Some(root) => Project::open(root, profile),
        None if !is_needed && profile.is_none() => Ok(Project::default()),
        None => Err(Error::new(
            ErrorKind::Config,
            format!("there is no wadi.toml in {} or above it", here.display()),
        )
        .hint("start a project with `wadi new DIR`, or name one with -C DIR")),
    }
}

impl GraphArgs {
    fn load(&self, terminal: &Terminal) -> Result<(Project, Driver)> {
        let project = project(self.profile.as_deref(), self.modules.is_empty())?;
        let driver = self.adjust(project.builder(), terminal).build()?;
        terminal.clear();
        Ok((project, driver))
    }

    fn adjust(&self, builder: Builder, terminal: &Terminal) -> Builder {
        let observer = terminal.clone();
        let builder =
            builder.on_build(move |event| observer.on_build(event)).locked(self.locked).offline(self.offline);
        let builder =
            self.modules.iter().fold(builder, |builder, (slot, source)| builder.module(slot, source));
        self.config
            .iter()
            .fold(builder, |builder, (key, text)| builder.config(key, Literal::Text(text.clone())))
    }
}

impl RequestArgs {
    /// The nodes that are asked for, other than by `--to NODE=URL`.
    fn outputs(&self, project: &Project, driver: &Driver) -> Result<Vec<String>> {
        let only_named = !self.to.is_empty() && self.to.iter().all(|place| split_place(place).0.is_some());
        let is_bare = self.nodes.is_empty() && self.tags.is_empty() && !only_named;
        let mut outputs = if is_bare { project.outputs() } else { &self.nodes }.to_vec();
        if !self.tags.is_empty() {
            let graph = driver.graph();
            outputs.extend(graph.outputs_tagged(&self.tags).map_err(|error| error.and(graph.validate()))?);
        }
        let mut seen = std::collections::HashSet::new();
        outputs.retain(|name| seen.insert(name.clone()));
        Ok(outputs)
    }

    /// Whether some `--to` writes this output.
    fn writes(&self, output: &str) -> bool {
        self.to.iter().any(|place| split_place(place).0.is_none_or(|node| node == output))
    }

    /// A request that writes the files of `--to`, and keeps nothing in memory.
    fn request(&self, project: &Project, driver: &Driver, outputs: &[String]) -> Result<Request> {
        if outputs.is_empty()
            && (self.to.is_empty() || self.to.iter().any(|place| split_place(place).0.is_none()))
        {
            return Err(Error::new(ErrorKind::Request, "no output is asked for")
                .hint("name some nodes, or set `outputs` in wadi.toml; `wadi ls` lists them"));
        }
        let request =
            self.to.iter().fold(self.supplies(project), |request, place| match split_place(place) {
                (Some(node), url) => request.to([node], url),
                (None, url) => request.to(outputs, url),
            });
        self.bundle.iter().try_fold(request, |request, url| driver.pin(&driver.load_bundle(url)?, request))
    }

    /// A request with the inputs, overrides and files, and no output.
    fn supplies(&self, project: &Project) -> Request {
        let text = |text: &String| Literal::Text(text.clone());
        let mut request = project.request::<String>([]);
        request = self.inputs.iter().fold(request, |request, (name, value)| request.input(name, text(value)));
        request = self
            .overrides
            .iter()
            .fold(request, |request, (name, value)| request.override_node(name, text(value)));
        request =
            self.read_options.iter().fold(request, |request, (key, value)| request.read_option(key, value));
        request =
            self.write_options.iter().fold(request, |request, (key, value)| request.write_option(key, value));
        request = self
            .filters
            .iter()
            .fold(request, |request, (node, predicate)| request.filter(node.as_deref(), predicate));
        self.from.iter().fold(request, |request, place| match split_place(place) {
            (Some(node), url) => request.node_from(node, url),
            (None, url) => request.from(url),
        })
    }
}

impl ExecutionArgs {
    fn apply(&self, request: Request, project: &Project, terminal: &Terminal) -> Request {
        let (screen, log) = (terminal.clone(), terminal.clone());
        let (monitor, recording) = match self.log {
            None => (Monitor::new(move |event| screen.on_run(event)), project.recording()),
            Some(format) => {
                let print = move |line: &wadi::runs::Line| match format {
                    LogFormat::Text => log.say(&crate::terminal::inert(&line.to_string(), false)),
                    LogFormat::Json => log.say_json(&serde_json::json!(line)),
                };
                let warn = move |event: wadi::Event<'_>| {
                    if let wadi::Event::Warning(error) = event {
                        screen.warn(error)
                    }
                };
                (Monitor::new(warn), project.recording().hook(print))
            }
        };
        cancel_on_interrupt(&monitor);
        let caches = !self.no_cache && project.manifest().cache.enabled != Some(false);
        self.threads
            .into_iter()
            .fold(request, Request::threads)
            .monitor(monitor)
            .record(recording)
            .cache(caches)
    }
}

/// The first Ctrl-C lets the run remove its unfinished files. A second one does not wait.
fn cancel_on_interrupt(monitor: &Monitor) {
    const INTERRUPTED: i32 = 130;
    let monitor = monitor.clone();
    _ = ctrlc::set_handler(move || match monitor.proceed() {
        Ok(()) => monitor.cancel(),
        Err(_) => std::process::exit(INTERRUPTED),
    });
}
