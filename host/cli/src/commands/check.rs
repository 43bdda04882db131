use std::fmt::Write;
use std::sync::Arc;

use wadi::engine::Collect;
use wadi::{Probed, Result};

use crate::args::{CheckArgs, ListFormat};
use crate::print::{count, to_stdout};
use crate::terminal::{Terminal, inert};

pub fn check(args: &CheckArgs, terminal: &Terminal) -> Result<()> {
    let (project, driver) = args.request.graph.load(terminal)?;
    let outputs = args.request.outputs(&project, &driver)?;
    if outputs.is_empty() && args.request.to.is_empty() && args.format == ListFormat::Table {
        driver.validate()?;
        let nodes = count(driver.graph().nodes().len() as u64, "node");
        return to_stdout(|out| writeln!(out, "ok: {nodes} fit together; name outputs to check a run"));
    }
    let request = args.request.request(&project, &driver, &outputs)?;
    let request = outputs
        .iter()
        .filter(|output| !args.request.writes(output))
        .fold(request, |request, output| request.to_sink([output], Arc::new(Collect::default())));
    let checked = driver.check(&request)?;
    let plan = checked.plan();
    let unprobed = || Ok(Probed { queries: Vec::new(), deferred_checks: plan.deferred_checks.clone() });
    let Probed { queries, deferred_checks } =
        if args.request.graph.offline { unprobed() } else { driver.probe(&request) }?;
    if args.format == ListFormat::Json {
        let mut json = driver.graph().plan_as_json(plan);
        (json["deferred"], json["queries"]) = (deferred_checks.into(), queries.into_iter().collect());
        return to_stdout(|out| writeln!(out, "{json:#}"));
    }
    let computed = plan.nodes.iter().filter(|&&id| !driver.graph().nodes()[id].is_input()).count();
    let passes = plan.passes.iter().filter(|pass| pass.reads_rows()).count();
    let mut report = format!(
        "ok: {}, in {} over the rows\n",
        count(computed as u64, "node"),
        count(passes as u64, "pass")
    );
    if !plan.checks.is_empty() {
        _ = writeln!(report, "checked as the rows flow: {}", count(plan.checks.len() as u64, "rule"));
    }
    deferred_checks.iter().for_each(|check| _ = writeln!(report, "checked later: {check}"));
    queries
        .iter()
        .for_each(|(name, plan)| _ = writeln!(report, "\n{name} runs {}", plan.replace('\n', "\n  ")));
    to_stdout(|out| out.write_all(inert(&report, true).as_bytes()))
}
