//! How `measure.py` talks to a process that times itself.

use std::error::Error;
use std::time::Instant;

/// For each count on stdin, does the work that many times and prints the mean in seconds.
pub fn on_request(mut work: impl FnMut() -> Result<(), Box<dyn Error>>) -> Result<(), Box<dyn Error>> {
    println!("ready");
    for line in std::io::stdin().lines() {
        let (runs, started) = (line?.parse::<u32>()?, Instant::now());
        (0..runs).try_for_each(|_| work())?;
        println!("{}", started.elapsed().as_secs_f64() / f64::from(runs));
    }
    Ok(())
}
