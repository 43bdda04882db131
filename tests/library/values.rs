//! Types, nulls and conversions.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::DataType;
use serde_json::json;
use wadi::{ErrorKind, Request, Value};
use wadi_tests::{assert_has, builder, kit};

fn column(array: impl Array + 'static) -> Value {
    Value::Column(vec![Arc::new(array)])
}

fn run(definitions: &str, x: impl Into<Value>) -> wadi::Result<Value> {
    Ok(kit(definitions).execute(&Request::new(["y"]).input("x", x))?["y"].clone())
}

fn shown(value: &Value) -> Vec<String> {
    let array = value.to_array().unwrap();
    (0..array.len()).map(|row| arrow_cast::display::array_value_to_string(&array, row).unwrap()).collect()
}

#[test]
fn null_skips_the_function_and_nan_does_not() {
    let driver =
        builder(&[("faulty", "checked = errs(x)"), ("kit", "filled = or_else(x, zero); seen = count(x)")]);
    // Under the null lies a value on which the node would fail.
    let x = Float64Array::new(vec![1.0, -1.0, f64::NAN].into(), Some(vec![true, false, true].into()));
    let request = Request::new(["checked", "filled", "seen"]).input("x", column(x)).input("zero", 0.0);
    let outputs = driver.build().unwrap().execute(&request).unwrap();
    assert_eq!(shown(&outputs["checked"]), ["1.0", "", "NaN"]);
    assert_eq!(shown(&outputs["filled"]), ["1.0", "0.0", "NaN"]);
    assert_eq!(outputs["seen"].get::<i64>().unwrap(), 2);
}

#[test]
fn text_of_any_script_and_length_is_recased_as_it_is_natively() {
    let words = ["", "Az[@`{Z", "ΟΔΟΣ@straße", "A Rather Long Name, In ASCII@Alone But For Its End: É"];
    let starts = words.iter().flat_map(|word| (0..=word.chars().count()).map(|len| word.chars().take(len)));
    let texts = Vec::from_iter(starts.flat_map(|start| [Some(String::from_iter(start)), None]));
    let recase = |text: &str| {
        let (before, after) = text.split_once('@').unwrap_or((text, ""));
        before.to_lowercase() + &after.to_uppercase()
    };
    let found = run("y = recase(x)", column(StringArray::from(texts.clone()))).unwrap();
    let expected = Vec::from_iter(texts.iter().map(|text| text.as_deref().map(recase)));
    assert_eq!(found.to_vec::<Option<String>>().unwrap(), expected);
}

#[test]
fn the_standard_library_gets_the_bodies_of_the_sdks_stand_ins() {
    use wasmparser::{Parser, Payload, TypeRef};

    let (component, mut imported, mut stand_ins, mut bodies) =
        (wadi_tests::component("tests/modules/kit"), 0, Vec::new(), Vec::new());
    // The first core module is the crate's own.
    for payload in Parser::new(0).parse_all(&component).map(Result::unwrap) {
        match payload {
            Payload::ImportSection(imports) => {
                imported =
                    imports.into_imports().flatten().filter(|own| matches!(own.ty, TypeRef::Func(_))).count();
            }
            Payload::ExportSection(exports) => {
                let names = ["wadi_to_lowercase", "wadi_to_uppercase", "wadi_memchr_aligned"];
                stand_ins.extend(exports.into_iter().flatten().filter(|own| names.contains(&own.name)));
            }
            Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes()),
            Payload::End(_) => break,
            _ => {}
        }
    }
    let copies =
        |index: u32| bodies.iter().filter(|body| **body == bodies[index as usize - imported]).count();
    assert_eq!(Vec::from_iter(stand_ins.iter().map(|own| copies(own.index))), [2, 2, 2]);
}

#[test]
fn rare_nulls_leave_their_neighbours_alone() {
    let driver = kit("sum = add(x, x); y = or_else(sum, z)");
    for nulls in [&[0][..], &[63, 64], &[130, 400, 401], &[499]] {
        let x = Vec::from_iter((0..500).map(|row| (!nulls.contains(&row)).then_some(f64::from(row))));
        let request = Request::new(["sum", "y"]).input("x", column(Float64Array::from(x.clone())));
        let found = driver.execute(&request.input("z", -1.0)).unwrap();
        let sums = Vec::from_iter(x.iter().map(|x| x.map(|x| x + x)));
        assert_eq!(found["sum"].to_vec::<Option<f64>>().unwrap(), sums);
        assert_eq!(
            found["y"].to_vec::<f64>().unwrap(),
            Vec::from_iter(sums.iter().map(|sum| sum.unwrap_or(-1.0)))
        );
    }
}

#[test]
fn windows_and_folds_leave_nulls_out() {
    let x = vec![None, Some(1.0), None, None, None, Some(4.0), Some(1.0)];
    assert_eq!(
        shown(&run("y = sum_of_3(x)", x.clone()).unwrap()),
        ["", "1.0", "1.0", "1.0", "", "4.0", "5.0"]
    );
    assert_eq!(run("y = mean(x)", x.clone()).unwrap().get::<f64>().unwrap(), 2.0);
    assert_has(run("y = sorted(x)", x).unwrap_err(), &["node `y`", "a null at row 0"]);
}

#[test]
fn values_widen_without_loss() {
    let texts = ["a", "bcd", "a"];
    for x in [
        column(LargeStringArray::from_iter_values(texts)),
        column(StringViewArray::from_iter_values(texts)),
        column(texts.into_iter().collect::<DictionaryArray<Int8Type>>()),
    ] {
        assert_eq!(run("y = length(x)", x).unwrap().to_vec::<i64>().unwrap(), [1, 3, 1]);
    }
    assert_eq!(
        run("y = add_integers(x, x)", vec![i32::MAX]).unwrap().to_vec::<i64>().unwrap(),
        [4_294_967_294]
    );
    assert_eq!(run("y = add(x, x)", vec![1i64 << 60]).unwrap().to_vec::<f64>().unwrap(), [2f64.powi(61)]);
    assert_eq!(
        run("y = add(x, x)", column(Float32Array::from(vec![0.5]))).unwrap().to_vec::<f64>().unwrap(),
        [1.0]
    );
    assert_eq!(
        run("low = low_bits(x); y = add(low, low)", vec![1007]).unwrap().to_vec::<f64>().unwrap(),
        [14.0]
    );
    assert_eq!(shown(&run("y = add(x, x)", column(NullArray::new(1))).unwrap()), [""]);
    let paris = TimestampNanosecondArray::from(vec![3_600_000_000_000]).with_timezone("Europe/Paris");
    assert_eq!(shown(&run("y = hour(x)", column(paris)).unwrap()), ["1"]);
}

#[test]
fn a_lossy_conversion_is_an_error() {
    let decimal = Decimal128Array::from(vec![1230, 1235]).with_precision_and_scale(9, 3).unwrap();
    let nanos = TimestampNanosecondArray::from(vec![1]).with_timezone("UTC");
    for (definitions, x, expected) in [
        (
            "y = add(x, x)",
            Value::from(vec![1, (1i64 << 53) + 1]),
            "9007199254740993 at row 1 cannot be held exactly as f64",
        ),
        ("y = add(x, x)", Value::from(vec![i64::MAX]), "cannot be held exactly as f64"),
        ("y = label(x)", Value::from(vec![u64::MAX]), "cannot be held exactly as i64"),
        ("y = label(x)", Value::from(vec![1.0]), "it is Float64, which does not convert to i64"),
        ("y = label(x)", Value::from(json!(1.5)), "1.5 is not a valid i64"),
        ("y = length(x)", Value::from(json!(7)), "7 is not a valid string"),
        ("y = with_tax(x)", column(decimal), "1.235 at row 1 cannot be held exactly as decimal<2>"),
        ("y = hour(x)", column(nanos), "cannot be held exactly as timestamp"),
        ("y = hour(x)", column(TimestampSecondArray::from(vec![1])), "it has no time zone"),
        ("half = divide(x, x); y = label(half)", Value::from(1.0), "`y` takes `half` as i64, but it is f64"),
    ] {
        assert_has(run(definitions, x).unwrap_err(), &[expected]);
    }
}

#[test]
fn integer_overflow_is_an_error() {
    // Long enough for the vectorised loop.
    let error =
        run("y = add_integers(x, x)", [vec![1; 37], vec![i64::MAX], vec![1; 30]].concat()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Node);
    assert_has(error, &["at row 37", "attempt to add with overflow"]);
    assert_has(run("y = total(x)", vec![i64::MAX, 1]).unwrap_err(), &["at row 1", "overflow"]);
}

pub fn everything() -> serde_json::Value {
    let row = json!({
        "flag": true, "tiny": -128, "small": 65535, "big": u64::MAX, "ratio": 0.1, "text": "é", "bytes": "ab",
        "day": "1969-12-31", "local": "2024-02-29T23:59:59.000001", "instant": "2024-01-01T00:30:00+01:00",
        "wait": -1.5, "price": "-19.99", "grid": [[1, null], []], "point": { "x": 3, "y": 4 },
    });
    let mut sparse = row.clone();
    (sparse["text"], sparse["point"], sparse["grid"]) = (json!(null), json!(null), json!([]));
    json!([row, null, sparse])
}

#[test]
fn every_type_crosses_the_boundary_unchanged() {
    let outputs = kit("y = echo(x)").execute(&Request::new(["y", "x"]).input("x", everything())).unwrap();
    assert_eq!(&outputs["y"].to_array().unwrap(), &outputs["x"].to_array().unwrap());
    assert_eq!(
        shown(&outputs["y"])[0],
        "{flag: true, tiny: -128, small: 65535, big: 18446744073709551615, ratio: 0.1, text: é, bytes: 6162, \
         day: 1969-12-31, local: 2024-02-29T23:59:59.000001, instant: 2023-12-31T23:30:00Z, wait: -PT1.5S, \
         price: -19.99, grid: [[1, ], []], point: {x: 3.0, y: 4.0}}"
    );
}

#[test]
fn dates_and_decimals_compute() {
    assert_eq!(shown(&run("y = with_tax(x)", json!(["19.99", 0.04])).unwrap()), ["23.99", "0.05"]);
    let request = Request::new(["y"]).input("x", json!(["2024-02-28"])).input("days", 2);
    assert_eq!(shown(&kit("y = due(x, days)").execute(&request).unwrap()["y"]), ["2024-03-01"]);
}

#[test]
fn a_record_is_matched_by_its_fields() {
    let ints = |value: i32| Arc::new(Int32Array::from(vec![value])) as ArrayRef;
    let table = RecordBatch::try_from_iter([("Y", ints(4)), ("extra", ints(0)), ("x", ints(3))]).unwrap();
    for x in [column(StructArray::from(table.clone())), table.clone().into()] {
        assert_eq!(run("y = norm(x)", x).unwrap().to_vec::<f64>().unwrap(), [5.0]);
    }
    assert_has(run("y = norm(x)", table.project(&[0]).unwrap()).unwrap_err(), &["no column `x`"]);
    assert_has(run("y = norm(x)", json!({"x": 1, "y": null})).unwrap_err(), &["the field `y` is null"]);
    assert_has(run("y = list_sum(x)", json!([1, null])).unwrap_err(), &["a list holds a null"]);
}

#[test]
fn an_opaque_model_can_be_kept_and_used_again() {
    let driver = kit("model = fit(x, target); y = predict(model, x)");
    let training = Request::new(["model", "y"]).input("x", vec![1.0, 2.0]).input("target", vec![3.0, 6.0]);
    let trained = driver.execute(&training).unwrap();
    assert_eq!(trained["y"].to_vec::<f64>().unwrap(), [3.0, 6.0]);
    let predict =
        |model: Value| driver.execute(&Request::new(["y"]).override_node("model", model).input("x", 10.0));
    assert_eq!(predict(trained["model"].clone()).unwrap()["y"].get::<f64>().unwrap(), 30.0);
    assert_eq!(predict(json!({"slope": 0.5}).into()).unwrap()["y"].get::<f64>().unwrap(), 5.0);
    assert_has(predict(json!({"slop": 0.5}).into()).unwrap_err(), &["missing field `slope`"]);
}

#[test]
fn empty_inputs_keep_their_types() {
    let driver =
        kit("text = label(n); list = count_to(n); recent = sum_of_3(n); back = reversed(n); sum = total(n)");
    let request = Request::new(["text", "list", "recent", "back", "sum"]).input("n", Vec::<i64>::new());
    let outputs = driver.execute(&request).unwrap();
    let list = DataType::new_list(DataType::Int64, true);
    for (name, data_type) in
        [("text", DataType::Utf8), ("list", list), ("recent", DataType::Float64), ("back", DataType::Float64)]
    {
        let array = outputs[name].to_array().unwrap();
        assert_eq!((array.len(), array.data_type()), (0, &data_type));
    }
    assert_eq!(outputs["sum"].get::<i64>().unwrap(), 0);
}
