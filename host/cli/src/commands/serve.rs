use wadi::graph::attributes::OneOrMany;
use wadi::manifest::Serve;
use wadi::{Event, Project, Result};
use wadi_serve::{Notice, Server, Service};

use crate::args::ServeArgs;
use crate::terminal::Terminal;

/// `[serve]` under the flags.
fn settings(args: &ServeArgs, project: &Project) -> Serve {
    let (own, named) = (project.serve(), (!args.nodes.is_empty()).then(|| OneOrMany(args.nodes.clone())));
    Serve { outputs: named.or(own.outputs), bundle: args.bundle.clone().or(own.bundle), ..own }
}

pub fn serve(args: ServeArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(args.graph.profile.as_deref(), args.graph.modules.is_empty())?;
    let token = std::env::var("WADI_SERVE_TOKEN").ok();
    let server = Server::new(args.listen, token.as_deref(), &settings(&args, &project))?;
    let (builds, terminal) = (terminal.clone(), terminal.clone());
    let load = move || {
        let (project, driver) = args.graph.load(&builds)?;
        Service::new(driver, &settings(&args, &project), &project)
    };
    server.run(load, move |notice| match notice {
        Notice::Listening(address) => terminal.say(&format!("listening on http://{address}")),
        Notice::Swapped => terminal.say("swapped in the project as it is now"),
        Notice::SwapRefused(error) => {
            terminal.error(&error.clone().context("the swap is refused, and the old graph goes on serving"))
        }
        Notice::RequestFailed(error) => terminal.warn(error),
        Notice::Event(Event::Progress { .. }) => {}
        Notice::Event(event) => terminal.on_run(event),
    })
}
