//! Runs one request, on the one thread that there is.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;
use wadi_engine::{Collect, Cutting, Environment, Place, Prepared, Run, Sink, Stores, Value, World};
use wadi_graph::{Error, ErrorKind, Literal, Request, Result, Role, Supplied};

use crate::files::{Files, PageWorld, encoded};
use crate::project::Project;
use crate::report::Report;

/// Values are spelt as on the command line.
#[derive(Deserialize)]
pub struct Asked {
    outputs: Vec<String>,
    inputs: Vec<(String, String)>,
    overrides: Vec<(String, String)>,
    observes: bool,
}

fn supplies(project: &Project, asked: &Asked, world: &PageWorld<'_>) -> Result<(Vec<Supplied>, Vec<Value>)> {
    let typed = [(&asked.inputs, Role::Input), (&asked.overrides, Role::Override)].into_iter().flat_map(
        |(all, role)| {
            all.iter().map(move |(name, text)| Ok((name.as_str(), role, Literal::Text(text.clone()).into())))
        },
    );
    let is_typed = |node: &str| asked.inputs.iter().chain(&asked.overrides).any(|(name, _)| name == node);
    let places = project.manifest.files();
    let files = places.filter(|(node, _)| !node.is_some_and(is_typed)).map(|(node, url)| {
        let place =
            Place { url: url.to_owned(), options: project.manifest.read.0.clone().into_iter().collect() };
        let (name, role) = node.map_or((url, Role::Columns), |node| (node, Role::Either));
        Ok((name, role, Value::Source(world.scan(None, &place)?)))
    });
    let described = |each: Result<(&str, Role, Value)>| {
        let (name, role, value) = each?;
        value.for_request(name).map(|(value, shape)| (Supplied { name: name.to_owned(), role, shape }, value))
    };
    typed.chain(files).map(described).collect()
}

fn prepare(project: &Project, request: &Request) -> Result<Prepared> {
    let mut planned = project.graph.plan(request);
    planned.plan = planned.plan.and_then(|plan| project.refusals.admit(&project.graph, plan));
    Prepared::new(project.graph.clone(), project.modules.clone(), planned)
}

/// The scalars go side by side, and so do the columns of each row set.
fn side_by_side(project: &Project, request: &Request) -> Option<Vec<Vec<String>>> {
    let (plan, mut groups) = (project.graph.plan(request).plan.ok()?, IndexMap::<_, Vec<_>>::new());
    for (position, (target, names)) in plan.targets.iter().zip(&request.targets).enumerate() {
        groups
            .entry((target.row_set, target.has_table.then_some(position)))
            .or_default()
            .extend(names.clone());
    }
    Some(groups.into_values().collect())
}

pub fn run(project: &Project, files: &Files, asked: Asked) -> Result<(String, Vec<Vec<u8>>)> {
    if asked.outputs.is_empty() {
        return Err(Error::new(ErrorKind::Request, "no output is asked for").hint("choose some, under Setup"));
    }
    let world = PageWorld::new(files, &project.grants);
    let (supplied, values) = supplies(project, &asked, &world)?;
    let targets = asked.outputs.into_iter().map(|name| vec![name]).collect();
    let mut request = Request { targets, supplied, observes: asked.observes, ..Request::default() };
    request.targets = side_by_side(project, &request).unwrap_or(request.targets);
    let prepared = prepare(project, &request)?;
    let (bindings, plan) = (wadi_engine::check(&prepared.planned, &values)?, prepared.plan()?);

    let collected = Vec::from_iter(plan.targets.iter().map(|_| Collect::default()));
    let (sinks, report) = (Vec::from_iter(collected.iter().map(|own| own as &dyn Sink)), Report::default());
    let (stores, monitor, cutting) = (&Stores::of(plan), &report.monitor(), Cutting::default());
    let environment = Environment {
        prepared: &prepared,
        sinks: &sinks,
        world: &world,
        stores,
        monitor,
        cache: None,
        cutting,
        morsels: 1,
    };
    let outcome = Run::new(environment, bindings).and_then(|mut run| {
        while let Some(mut task) = run.next_task() {
            task.run();
            run.complete(task);
        }
        run.finish()
    });

    let mut json = report.into_json();
    json["milliseconds"] = json!(world.now().as_secs_f64() * 1e3);
    json["sampled"] = json!(*world.sampled.lock().expect("there is one thread"));
    // A run that fails has logs and checks to show.
    let problems = outcome.err().map(crate::problems).unwrap_or_default();
    json["problems"] = json!(problems);
    let results = plan.targets.iter().zip(&request.targets).zip(&collected).filter(|_| problems.is_empty());
    json["results"] = results
        .clone()
        .map(|((target, names), _)| json!({ "names": names, "isScalar": target.row_set.is_none() }))
        .collect();
    let streams = results.map(|(_, rows)| encoded("result.arrows", |writer| writer.encode(rows.take())?()));
    Ok((json.to_string(), streams.collect::<Result<_>>()?))
}
