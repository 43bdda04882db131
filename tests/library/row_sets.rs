//! Which columns may be paired row by row.

use std::sync::Arc;

use wadi::engine::Collect;
use wadi::{ErrorKind, Request};
use wadi_tests::{assert_has, builder, kit};

use crate::files::Folder;

#[test]
fn two_files_do_not_pair_even_at_equal_length() {
    let folder = Folder::new();
    let request = |request: Request| {
        request.from(folder.write("a.csv", "a\n1\n2\n")).from(folder.write("b.csv", "b\n3\n4\n"))
    };
    let driver = kit("sum = add(a, b); mean_b = mean(b); shifted = add(a, mean_b)");
    let error = driver.check(&request(Request::new(["sum"]))).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Graph);
    assert_has(error, &["`sum` cannot pair `a` with `b`", "a.csv", "b.csv"]);
    let side_by_side = request(Request::default().to(["a", "b"], folder.path("out.csv")));
    assert_has(driver.check(&side_by_side).err().unwrap(), &["one table cannot pair `a` with `b`"]);
    // A scalar belongs to no rows.
    assert_eq!(
        driver.execute(&request(Request::new(["shifted"]))).unwrap()["shifted"].to_vec::<f64>().unwrap(),
        [4.5, 5.5]
    );
}

#[test]
fn a_returned_column_has_new_rows_unless_it_says_per_row() {
    let driver = kit(
        "ordered = sorted(x); back = reversed(x); bad = add(x, ordered); good = add(x, back); own = add(ordered, ordered)",
    );
    let run = |output: &str| {
        driver.execute(&Request::new([output]).input("x", vec![3.0, 1.0, 10.0]))?[output].to_vec::<f64>()
    };
    assert_has(run("bad").unwrap_err(), &["cannot pair `x` with `ordered`", "per_row"]);
    assert_eq!(run("good").unwrap(), [13.0, 2.0, 13.0]);
    assert_eq!(run("own").unwrap(), [2.0, 6.0, 20.0]);
}

#[test]
fn per_row_is_checked() {
    let driver = builder(&[("faulty", "y = loses_rows(x)")]).build().unwrap();
    let error = driver.execute(&Request::new(["y"]).input("x", vec![1.0, -1.0])).unwrap_err();
    assert_has(error, &["node `y`", "one row for each of 2, but it returned 1"]);
}

#[test]
fn the_callers_columns_are_one_table() {
    let request = Request::new(["sum"]).input("a", vec![1.0, 2.0]).input("b", vec![1.0]);
    assert_has(
        kit("sum = add(a, b)").check(&request).err().unwrap(),
        &["the input `b` has 1 rows, but the input `a` has 2"],
    );
}

#[test]
fn an_override_inherits_the_rows_of_its_node() {
    let folder = Folder::new();
    let driver = kit(
        "double = add(a, a); sum = add(double, a); ordered = sorted(a); top = add(ordered, ordered); bad = add(top, a)",
    );
    let request = |output| Request::new([output]).from(folder.write("a.csv", "a\n1\n2\n"));
    let sum = |request| driver.execute(&request)?["sum"].to_vec::<f64>();
    assert_eq!(sum(request("sum").override_node("double", vec![10.0, 20.0])).unwrap(), [11.0, 22.0]);
    assert_eq!(
        sum(request("sum").node_from("double", folder.write("d.csv", "d\n30\n40\n"))).unwrap(),
        [31.0, 42.0]
    );
    for wrong in [vec![10.0], vec![10.0, 20.0, 30.0]] {
        assert_has(
            sum(request("sum").override_node("double", wrong)).unwrap_err(),
            &["the override of `double` has", "goes with 2 rows"],
        );
    }
    let on_other_rows = request("bad").override_node("top", vec![10.0, 20.0]);
    assert_has(driver.execute(&on_other_rows).unwrap_err(), &["cannot pair `top` with `a`"]);
}

#[test]
fn one_value_is_not_a_column() {
    let error = kit("m = mean(x)").execute(&Request::new(["m"]).input("x", 1.0)).unwrap_err();
    assert_has(error, &["takes rows from `x`, but that is one value"]);
}

#[test]
fn a_table_repeats_its_scalars() {
    let sink = Arc::new(Collect::default());
    let request = Request::default().to_sink(["m", "x"], sink.clone()).input("x", vec![1.0, 3.0]);
    kit("m = mean(x)").execute(&request).unwrap();
    drop(request);
    let batches = sink.take();
    assert_eq!(wadi::Value::from(batches[0].column(0).clone()).to_vec::<f64>().unwrap(), [2.0, 2.0]);
}
