use wadi::{Error, ErrorKind, Result};

use crate::args::FitArgs;
use crate::terminal::Terminal;

pub fn fit(args: &FitArgs, terminal: &Terminal) -> Result<()> {
    if !args.request.to.is_empty() {
        return Err(Error::new(ErrorKind::Request, "`wadi fit` writes only a bundle").hint("leave out --to"));
    }
    let (project, driver) = args.request.graph.load(terminal)?;
    let is_bare = args.request.nodes.is_empty() && args.request.tags.is_empty();
    let served = project.serve().outputs.filter(|_| is_bare);
    let outputs = served.map_or_else(|| args.request.outputs(&project, &driver), |served| Ok(served.0))?;
    let request = args.request.request(&project, &driver, &outputs)?;
    let request = outputs.iter().fold(request, |request, output| request.output(output));
    let bundle = driver.fit(&args.execution.apply(request, &project, terminal))?;
    terminal.clear();
    driver.save_bundle(&bundle, &args.output)?;
    let mut nodes: Vec<_> = bundle.pins().iter().map(|pin| pin.node).collect();
    nodes.dedup();
    terminal.say(&format!(
        "wrote the state of {} to {}",
        nodes.join(", "),
        wadi::store::redacted(&args.output)
    ));
    Ok(())
}
