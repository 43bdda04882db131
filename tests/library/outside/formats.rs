//! JSON, compression, xlsx, and values that are whole files.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::Request;
use wadi_tests::{assert_has, cutting, json_with, python, seeded};

use super::{copier, copy, output, project, read};
use crate::files::Folder;

const TEXT_FORMATS: [&str; 8] =
    ["csv.gz", "tsv.zst", "json", "JSON.GZ", "jsonl", "ndjson.zst", "parquet", "arrows"];

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_rows_come_back_from_every_format_however_they_are_cut(
        rows in prop::collection::vec((any::<i64>(), any::<Option<i32>>(), "[a-z]([ ,;\"'\\\\\r\n\té{}]|[a-z])*"), 1..60),
        batch_rows in 1..9usize,
    ) {
        let row = |(n, x, s): &(i64, Option<i32>, String)| json!({"n": n, "x": x.map(|x| f64::from(x) + 0.1), "s": format!("_{s}")});
        let (folder, expected) = (Folder::new(), Json::from_iter(rows.iter().map(row)));
        let source = folder.write("source.json", format!("{expected:#}"));
        for extension in TEXT_FORMATS {
            let (path, request) = (folder.path(&format!("t.{extension}")), Request::default().cutting(cutting(batch_rows, 2)));
            copier().execute(&request.clone().node_from("t", &source).to(["t"], &path)).unwrap();
            prop_assert_eq!(&json_with(&copier(), "t", request.node_from("t", &path)).unwrap(), &expected, "{}", extension);
        }
    }
}

#[test]
fn json_is_read_as_people_save_it() {
    let (folder, expected) =
        (Folder::new(), json!([{"a": 1.0, "b": null}, {"a": 2.5, "b": {"c": [1, null]}}]));
    for text in [
        "{\"a\":1}\n{\"b\":{\"c\":[1,null]},\"a\":2.5}",
        "\u{feff}{\"a\": 1, \"b\": null}\r\n\r\n{\"a\": 2.5,\r\n \"b\": {\"c\": [1, null]}}\r\n\r\n",
        " [ {\"a\":1} ,\n {\"a\":25e-1, \"b\":{\"c\":[1,null]}} ] ",
    ] {
        assert_eq!(read(&folder.write("t.json", text), &[]).unwrap(), expected, "{text}");
    }
    copy(&folder.path("t.json"), &folder.path("t.jsonl.gz"), &[]).unwrap();
    let theirs = python("other_tools.py", &[Path::new("read-lines"), folder.path("t.jsonl.gz").as_ref()]);
    assert_eq!(serde_json::from_str::<Json>(&theirs).unwrap(), expected);

    for (text, words) in [
        ("{\"a\":1}\n{\"a\":", "line 2: the row is not closed"),
        ("[{\"a\":1},\n{\"a\":2}", "the array of rows is not closed"),
        ("{\"a\":1}\n{\"a\":NaN}", "line 2: it is not JSON"),
        ("{\"a\":1,\"a\":2}", "the key `a` is there twice"),
        ("[[1, 2]]", "a row must be an object"),
        ("{\"Total Spend\":1,\"total_spend\":2}", "are both `total_spend`"),
    ] {
        assert_has(read(&folder.write("bad.jsonl", text), &[]).unwrap_err(), &[words]);
    }
}

#[test]
fn declared_types_come_before_guesses() {
    let folder = Folder::new();
    folder.write("t.jsonl", r#"{"code": 1.10, "price": 12345678901234567.89, "day": "2024-01-31", "p": {"x": 3, "y": 4, "z": 0}}"#);
    let nodes = "t = { load = 't.jsonl', extract = { code = 'string', price = 'decimal<2>', day = 'date', p = '{x: f64, y: f64}' } }\n\
                 all.assemble = ['code', 'price', 'day', 'p']";
    project(&folder, nodes)
        .build()
        .unwrap()
        .execute(&Request::default().to(["all"], folder.path("out.csv")))
        .unwrap();
    let written = fs::read_to_string(folder.path("out.csv")).unwrap();
    assert_eq!(
        written,
        "code,price,day,p\n1.10,12345678901234567.89,2024-01-31,\"{\"\"x\"\":3.0,\"\"y\"\":4.0}\"\n"
    );

    let late = "n\n".to_owned() + &"1\n".repeat(499_999) + "1.5\n";
    folder.write("late.csv", late);
    let total = project(
        &folder,
        "t.load = 'late.csv'\nq = { use = 'query', bind.text.value = 'SELECT sum(n) AS n FROM t' }",
    );
    assert_eq!(output(&total.build().unwrap(), "q").unwrap(), json!([{"n": 500_000.5}]));
}

#[test]
fn a_truncated_file_is_refused() {
    let folder = Folder::new();
    let source = folder
        .write("t.csv", (0..3000).fold("n\n".to_owned(), |text, row| format!("{text}{}\n", row * 7919)));
    python("other_tools.py", &[Path::new("workbook"), folder.path("t.xlsx").as_ref()]);
    for extension in ["csv.gz", "csv.zst", "json", "jsonl", "parquet", "arrow", "arrows", "xlsx"] {
        let path = folder.path(&format!("t.{extension}"));
        assert_eq!(copy(&source, &path, &[]).is_err(), extension == "xlsx");
        let whole = fs::read(&path).unwrap();
        for kept in [whole.len() / 2 + 5, whole.len() - 11] {
            fs::write(&path, &whole[..kept]).unwrap();
            let outcome = copy(&path, &folder.path("out.csv"), &[]);
            assert_has(outcome.expect_err(extension), &["cannot read", &path]);
        }
    }
    assert!(!Path::new(&folder.path("out.csv")).exists());
}

#[test]
fn a_workbook_gives_what_the_clean_csv_would() {
    let folder = Folder::new();
    python("other_tools.py", &[Path::new("workbook"), folder.path("t.xlsx").as_ref()]);
    let clean = "Item Code,Amount,Day,At,Paid,Note\n00123,1.234,2024-01-31,2024-01-31 09:30:00,true,\"a, \"\"b\"\"\"\nA7,2,2024-02-01,2024-02-01 00:00:00,false,\n";
    assert_eq!(read(&folder.path("t.xlsx"), &[]).unwrap(), read(&folder.write("t.csv", clean), &[]).unwrap());
    assert_has(
        read(&folder.path("two.xlsx"), &[]).unwrap_err(),
        &["several sheets: Sheet, Other", "sheet=NAME"],
    );
    assert_eq!(read(&folder.path("two.xlsx"), &[("sheet", "other")]).unwrap(), json!([{"x": 5}]));
}

#[test]
fn a_model_is_saved_and_loaded_as_json_or_bytes() {
    let folder = Folder::new();
    let nodes = "model = { use = 'fit', bind = { a = 'xs', b = 'ys' } }\ny = { use = 'predict', bind = { a = 'model', b = 10 } }\n\
                 kept.load_value = '{file}'\nz = { use = 'predict', bind = { a = 'kept', b = 10 } }";
    let driver = project(&folder, nodes).build().unwrap();
    let fitted = |ys: Vec<f64>| Request::default().input("xs", vec![0.0, 1.0]).input("ys", ys);
    let expected = json_with(&driver, "y", fitted(vec![1.0, 3.0])).unwrap();
    for file in ["model.json", "model.cbor", "model.json.gz"] {
        driver.execute(&fitted(vec![1.0, 3.0]).to(["model"], folder.path(file))).unwrap();
        assert_eq!(
            json_with(&driver, "y", Request::default().node_from("model", folder.path(file))).unwrap(),
            expected
        );
        assert_eq!(json_with(&driver, "z", Request::default().input("file", file)).unwrap(), expected);
    }
    let lossy = driver.execute(&fitted(vec![f64::NAN, f64::NAN]).to(["model"], folder.path("model.json")));
    assert_has(lossy.unwrap_err(), &["JSON would change", ".cbor"]);
}

#[test]
fn text_for_a_spreadsheet_stays_text() {
    let folder = Folder::new();
    let source = folder.write("t.jsonl", r#"{"=name": "=1+1", "n": -2}"#);
    copy(&source, &folder.path("t.csv"), &[("for_spreadsheet", "true")]).unwrap();
    assert_eq!(fs::read_to_string(folder.path("t.csv")).unwrap(), "\u{feff}'=name,n\n'=1+1,-2\n");
}
