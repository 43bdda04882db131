use wadi::{Error, ErrorKind, Result};

use crate::args::TestArgs;
use crate::print::{count, to_stdout};
use crate::terminal::{Terminal, inert};

pub fn test(args: &TestArgs, terminal: &Terminal) -> Result<()> {
    let profile = args.graph.profile.as_deref();
    let mut tests = super::project(profile, true)?.tests()?;
    if tests.is_empty() {
        return Err(Error::new(ErrorKind::Request, "the project has no tests")
            .hint("each table of a file tests/NAME.toml is one"));
    }
    tests.retain(|test| {
        args.filters.is_empty() || args.filters.iter().any(|filter| test.name.contains(filter))
    });
    if tests.is_empty() {
        return Err(Error::new(
            ErrorKind::Request,
            format!("no test has {} in its name", args.filters.join(" or ")),
        ));
    }
    let mut failed = 0;
    for test in &tests {
        let outcome = test.run(profile, &|builder| args.graph.adjust(builder, terminal));
        terminal.clear();
        failed += u64::from(outcome.is_err());
        let report = match outcome {
            Ok(()) => format!("ok    {}", test.name),
            Err(error) => format!("FAIL  {}\n{error}", test.name).replace('\n', "\n      "),
        };
        to_stdout(|out| writeln!(out, "{}", inert(&report, true)))?;
    }
    let all = count(tests.len() as u64, "test");
    if failed > 0 {
        return Err(Error::new(ErrorKind::Check, format!("{failed} of {all} failed")));
    }
    to_stdout(|out| writeln!(out, "{all} passed"))
}
