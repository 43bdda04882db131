//! Wadi's planner and engine as a component, for a browser's worker. `core.wit` has its interface.

// The contract's types are generated twice, and are converted by one source.
#[path = "../../../sandbox/src/descriptor.rs"]
mod descriptor;
mod files;
mod guest;
#[path = "../../../sandbox/src/program.rs"]
mod program;
mod project;
mod report;
mod run;

mod bindings {
    wit_bindgen::generate!({ path: ["../../../wit", "core.wit"], world: "wadi:playground/core", generate_all });
}

use std::cell::RefCell;

use bindings::exports::wadi::playground::session::{Guest, Problem};
use bindings::wadi::module as wit;
use files::Files;
use project::Project;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_manifest::Manifest;

#[derive(Default)]
struct Session {
    files: Files,
    project: Option<Project>,
}

bindings::export!(Session with_types_in bindings);

thread_local! {
    static SESSION: RefCell<Session> = RefCell::default();
}

fn problems(error: Error) -> Vec<Problem> {
    error.problems().iter().map(ToString::to_string).collect()
}

/// For what the playground cannot do.
fn only_in_the_command(what: &str) -> Error {
    Error::new(ErrorKind::Request, format!("the browser cannot {what}"))
        .hint("download the project, and use `wadi run`")
}

fn parse(manifest: &str, profile: Option<String>) -> Result<Manifest> {
    Manifest::parse(manifest, profile.as_deref()).map_err(|error| error.context("cannot use wadi.toml"))
}

impl Guest for Session {
    fn put(path: String, bytes: Option<Vec<u8>>) {
        SESSION.with_borrow_mut(|session| session.files.put(path, bytes));
    }

    fn slots(manifest: String, profile: Option<String>) -> Result<Vec<(String, String)>, Vec<Problem>> {
        parse(&manifest, profile).map(|manifest| manifest.modules.into_iter().collect()).map_err(problems)
    }

    fn resolve(
        manifest: String,
        profile: Option<String>,
        digests: Vec<String>,
    ) -> Result<String, Vec<Problem>> {
        let resolve = |session: &mut Session| {
            let project = Project::resolve(parse(&manifest, profile)?, digests, session.project.as_ref())?;
            let view = project.view(session.project.as_ref())?;
            session.project = Some(project);
            Ok(view.to_string())
        };
        SESSION.with_borrow_mut(resolve).map_err(problems)
    }

    fn run(request: String) -> Result<(String, Vec<Vec<u8>>), Vec<Problem>> {
        let run = |session: &Session| {
            let project = session
                .project
                .as_ref()
                .ok_or_else(|| Error::new(ErrorKind::Request, "there is no graph"))?;
            let asked =
                serde_json::from_str(&request).map_err(Error::wrap(ErrorKind::Request, "bad request"))?;
            run::run(project, &session.files, asked)
        };
        SESSION.with_borrow(run).map_err(problems)
    }

    fn edit(manifest: String, keys: Vec<String>, value: Option<String>) -> Result<String, Vec<Problem>> {
        let keys = Vec::from_iter(keys.iter().map(String::as_str));
        wadi_manifest::with_value(&manifest, &keys, value.as_deref()).map_err(problems)
    }

    fn convert(ipc: Vec<u8>, name: String) -> Result<Vec<u8>, Vec<Problem>> {
        files::convert(ipc, &name).map_err(problems)
    }
}
