//! The embedding program's own functions, and drivers as bytes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wadi::graph::descriptor::{Returns, View};
use wadi::picture::{Format, Picture};
use wadi::{Driver, Error, ErrorKind, NativeFunction, Request, Type, Value};
use wadi_tests::assert_has;

use super::{KIT, builder};
use crate::files::Folder;

fn halved(calls: Arc<AtomicUsize>) -> NativeFunction {
    let body = move |arguments: &[Value]| {
        calls.fetch_add(1, Ordering::Relaxed);
        Ok(Vec::from_iter(arguments[0].to_vec::<f64>()?.into_iter().map(|value| value / 2.0)).into())
    };
    NativeFunction::new("halved", Returns::Value(Type::F64), body).parameter("add", View::Value(Type::F64))
}

fn between_modules(folder: &Folder, function: NativeFunction) -> Driver {
    let toml = format!("{KIT}cache.keep = 'all'\nnodes.centre = {{ use = 'mean', bind.a = 'halved' }}");
    builder(folder, &toml).functions("own", vec![function]).unwrap().build().unwrap()
}

fn request() -> Request {
    Request::new(["centre"]).input("a", vec![1.0, 3.0]).input("b", 5.0).cache(true)
}

#[test]
fn it_is_marked_and_is_cached_only_with_a_version() {
    for (version, expected_calls) in [(None, 2), (Some("1"), 1)] {
        let (folder, calls) = (Folder::new(), Arc::new(AtomicUsize::new(0)));
        let driver = between_modules(
            &folder,
            version.into_iter().fold(halved(calls.clone()), NativeFunction::version),
        );
        for _ in 0..2 {
            assert_eq!(driver.execute(&request()).unwrap()["centre"].get::<f64>().unwrap(), 3.5);
        }
        assert_eq!(calls.load(Ordering::Relaxed), expected_calls);
        let picture =
            Picture::new(driver.graph(), &Default::default()).unwrap().render(Format::Mermaid).unwrap();
        assert_eq!(picture.matches("unsandboxed").count(), 1, "{picture}");
    }
}

#[test]
fn its_failures_name_it() {
    let failure = |body: fn(&[Value]) -> wadi::Result<Value>| {
        let function = NativeFunction::new("halved", Returns::Value(Type::F64), body);
        between_modules(&Folder::new(), function.parameter("add", View::Value(Type::F64)))
            .execute(&request())
            .unwrap_err()
    };
    assert_has(failure(|_| Err(Error::new(ErrorKind::Node, "no luck"))), &["`halved`", "no luck"]);
    assert_has(failure(|_| Ok(vec![1.0; 3].into())), &["`halved`", "3 values for 2 rows"]);
}

#[test]
fn a_restored_driver_needs_no_project_and_keeps_its_limits() {
    let toml = "modules.faulty = 'ROOT/tests/modules/faulty'\nconfig.a = 1.0\nlimits.faulty.memory = '20MiB'";
    let snapshot = builder(&Folder::new(), toml).build().unwrap().snapshot().unwrap();
    let driver = Driver::restore(&snapshot, &BTreeMap::new()).unwrap();
    assert_has(
        driver.execute(&Request::new(["hoards"]).override_node("a", -1.0)).unwrap_err(),
        &["`hoards`", "20"],
    );

    let snapshot = between_modules(&Folder::new(), halved(Arc::default())).snapshot().unwrap();
    assert_has(Driver::restore(&snapshot, &BTreeMap::new()).err().unwrap(), &["`own` is missing"]);
}
