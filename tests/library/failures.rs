//! What a failure says.

use wadi::{ErrorKind, Failure, Request};
use wadi_tests::{assert_has, builder, cutting, nonzero, repository};

fn line_of(text: &str) -> String {
    let source = std::fs::read_to_string(repository().join("tests/modules/faulty/src/lib.rs")).unwrap();
    format!("faulty/src/lib.rs:{}", source.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn a_failure_names_the_module_node_row_message_and_line() {
    let mut x = vec![1.0; 100_000];
    (x[70_001], x[70_002], x[99_000]) = (-1.0, -2.0, -3.0);
    for (function, source, message) in [
        ("panics", "assert!(a >= 0.0", "-1 is negative"),
        ("errs", "fn errs", "-1 is negative"),
        ("recurses", "fn recurses", "overflowed its stack"),
    ] {
        let definitions = format!("before = errs(one); y = {function}(x); after = panics(y)");
        let driver = builder(&[("faulty", &definitions)]).build().unwrap();
        for threads in [1, 4] {
            let request =
                Request::new(["before", "after"]).input("x", x.clone()).input("one", vec![1.0; x.len()]);
            let error =
                driver.execute(&request.threads(nonzero(threads)).cutting(cutting(1000, 4))).unwrap_err();
            let expected = Failure {
                slot: "faulty".into(),
                node: "y".into(),
                row: Some(70_001),
                location: line_of(source),
            };
            assert_eq!((error.kind(), &error.problems()[0].failure), (ErrorKind::Node, &Some(expected)));
            assert_has(
                error,
                &["node `y` of module `faulty` failed at row 70001 (faulty/src/lib.rs:", message],
            );
        }
    }
}

#[test]
fn a_scalar_has_no_row() {
    let error = builder(&[("faulty", "y = panics(x)")])
        .build()
        .unwrap()
        .execute(&Request::new(["y"]).input("x", -1.0))
        .unwrap_err();
    assert_eq!(error.problems()[0].failure.as_ref().unwrap().row, None);
}

#[test]
fn a_batch_that_goes_in_parts_still_names_the_row() {
    let mut x = vec![1.0; 1 << 21];
    x[1_900_001] = -1.0;
    for function in ["panics", "errs"] {
        let driver = builder(&[("faulty", &format!("y = {function}(x)"))]).build().unwrap();
        let request = Request::new(["y"]).input("x", x.clone()).cutting(cutting(1 << 20, 1));
        assert_has(driver.execute(&request).unwrap_err(), &["failed at row 1900001 "]);
    }
}
