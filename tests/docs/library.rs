//! The docs' samples of the library, word for word. `test_programs.py` compares them, and runs this.

use std::error::Error;
use std::fs;

use wadi::{Materializer, Project};

#[rustfmt::skip]
fn first() -> wadi::Result<()> {
    use wadi::{Builder, Request};

    let driver = Builder::new()
        .module("features", "build/features.wasm")
        .config("folder", "data")
        .build()?;

    let outputs = driver.execute(
        &Request::new(["spend_z", "spend_mean"])
            .input("spend", vec![10.0, 20.0, 60.0])
            .override_node("spend_std_dev", 10.0),
    )?;
    let z: Vec<f64> = outputs["spend_z"].to_vec()?;
    let mean: f64 = outputs["spend_mean"].get()?;
    assert_eq!((z, mean), (vec![-2.0, -1.0, 3.0], 30.0));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    use wadi::Request;

    first()?;
    fs::create_dir_all("gs/shop/orders")?;
    fs::write("gs/shop/orders/all.csv", "customer,spend\nann,1\nbo,2\ncy,3\n")?;
    let nodes = "orders = { input = 'table', extract = ['customer', 'spend'] }\namount_z.alias = 'spend_z'";
    fs::write("wadi.toml", format!("modules.features = 'build/features.wasm'\n[nodes]\n{nodes}"))?;
    let project = Project::open(".", None)?;
    let (driver, request) =
        (project.builder().build()?, Request::new(["spend_z"]).node_from("orders", "gs/shop/orders/"));

    let recording = project.recording().hook(|line| eprintln!("{line}"));
    let outputs = driver.execute(&request.record(recording))?;
    assert!(outputs.run.is_some());

    let attached = [
        Materializer::load("orders", "gs/shop/orders/"),
        Materializer::save("saved", ["customer", "amount_z"], "out/{day}.csv").option("delimiter", ";"),
    ];
    let outputs = driver.materialize(&attached, &Request::default().input("day", "2024-01-31"))?;
    assert_eq!(outputs.written[0].rows, 3);
    Ok(())
}
