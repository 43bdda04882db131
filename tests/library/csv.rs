//! CSV as people save it.

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use proptest::prelude::*;
use wadi::Request;
use wadi_tests::{assert_has, cutting, kit, seeded};

use crate::files::{Folder, read_with};

type Column<T> = Vec<Option<T>>;

const CLEAN: &str = "Unit price,name\n1234.5,ann\n0.25,\n-3,bo\n";

fn prices_and_names(
    contents: impl AsRef<[u8]>,
    options: &[(&str, &str)],
) -> wadi::Result<(Column<f64>, Column<String>)> {
    let folder = Folder::new();
    let request = Request::new(["price", "text"]).from(folder.write("t.csv", contents)).input("zero", 0.0);
    let request = options.iter().fold(request, |request, (key, value)| request.read_option(*key, *value));
    let outputs = kit("price = add(unit_price, zero); text = longer(name, name)").execute(&request)?;
    Ok((outputs["price"].to_vec()?, outputs["text"].to_vec()?))
}

#[test]
fn other_ways_to_save_it_give_the_same_values() {
    let expected = (
        vec![Some(1234.5), Some(0.25), Some(-3.0)],
        vec![Some("ann".to_owned()), None, Some("bo".to_owned())],
    );
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ", ").replace("bo", "\"bo\""),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace('.', ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN.replace("Unit price,name", " UNIT_PRICE , Name"),
        format!("\u{feff}{CLEAN}"),
        format!("{CLEAN},\n,\n\n"),
        format!("Prices in 2024\n\n{CLEAN}"),
        format!("Prices in 2024,\n,\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        ",Unit price,name,unused\n0,1234.5,ann,x\n1,0.25,,y\n2,-3,bo,z\n".to_owned(),
    ];
    for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        let shown = String::from_utf8_lossy(&variant).into_owned();
        assert_eq!(prices_and_names(variant, &[]).as_ref(), Ok(&expected), "{shown:?}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_with_its_line() {
    for (contents, expected) in [
        (
            &b"unit_price,name\n1,\"a\nb\"\r\nx,c\n"[..],
            ["line 4, column `unit_price`: \"x\" cannot be read as f64", ""],
        ),
        (b"unit_price,name\n1,a\n2\n", ["line 3 has 1 fields, but the header has 2", ""]),
        (b"unit_price,name\n1,a\n2,\"b\n3,c\n", ["line 3 opens a quote that is not closed", ""]),
        (b"unit_price,name\n1,a\n2,Jos\xe9\n", ["line 3 is not UTF-8", "save the file as UTF-8"]),
        (b"unit_price,name\n1,a\n,\n2,b\n", ["line 3 has no values", "empty_rows=keep"]),
        (b"unit_price;name\n1,234;a\n", ["\"1,234\" cannot be read as f64", "decimal=,"]),
        (b"unit_price;name;tax\n1.234;a;0,5\n", ["\"1.234\" cannot be read as f64", "decimal=,"]),
        (b"unit_price,name,Unit Price\n1,a,2\n", ["`unit_price` and `Unit Price` are both `unit_price`", ""]),
        (b"unit_prise,name\n1,a\n", ["`unit_price` is missing", "did you mean `unit_prise`?"]),
        (b"name,unit_price\na,1\nb,2\nTotal:,3\n,\n", ["line 4 may be a total", "total_row=skip"]),
        (b"", ["it has no header", ""]),
        (b"name\n1 High St, Leeds\n2 Low Rd, York\n", ["may be line 1, or line 2", "header_line"]),
    ] {
        assert_has(prices_and_names(contents, &[]).unwrap_err(), &expected);
    }
}

#[test]
fn quotes_work_after_a_spaced_separator() {
    let spaced = "\"unit_price\", \"name\", \n1, \"Smith, \"\"J\"\"\"\n2,\" x\"\n3, \"a,\nb\", \n4, \n";
    let names = prices_and_names(spaced, &[]).unwrap().1;
    assert_eq!(
        names.iter().map(Option::as_deref).collect::<Vec<_>>(),
        [Some("Smith, \"J\""), Some(" x"), Some("a,\nb"), None]
    );
    assert_eq!(prices_and_names("unit_price,name\n1, a\n", &[]).unwrap().1, [Some(" a".to_owned())]);
    assert_eq!(prices_and_names("name,unit_price\na,1\n\"Total, Inc\",2\n", &[]).unwrap().0.len(), 2);
}

#[test]
fn an_option_settles_it() {
    let prices = |contents, option| prices_and_names(contents, &[option]).unwrap().0;
    assert_eq!(
        prices("unit_price,name\n1,a\n,\n2,b\n", ("empty_rows", "keep")),
        [Some(1.0), None, Some(2.0)]
    );
    assert_eq!(prices("unit_price,name\n1,a\n,\n2,b\n", ("empty_rows", "skip")), [Some(1.0), Some(2.0)]);
    assert_eq!(prices("name,unit_price\nTotal,1\nTOTAL,1\n", ("total_row", "skip")), [Some(1.0)]);
    assert_eq!(prices("name,unit_price\na,1\nTotal,2\n", ("total_row", "keep")), [Some(1.0), Some(2.0)]);
    assert_eq!(prices("unit_price;name\n1,234;a\n", ("decimal", ",")), [Some(1.234)]);
    assert_eq!(prices("unit_price,name\n1.125,a\n\"0,5\",b\n", ("decimal", ",")), [Some(1125.0), Some(0.5)]);
    let late = format!("unit_price,name\n{}\"1.234,5\",b\n", "1,a\n".repeat(300));
    assert_eq!(prices_and_names(late, &[("decimal", ",")]).unwrap().0[300], Some(1234.5));
    let (as_wadi_writes, comma) = ("unit_price,name\n1.125,\"[1,2]\"\n", ("decimal", ","));
    assert_has(
        prices_and_names(as_wadi_writes, &[comma]).unwrap_err(),
        &["\"1.125\"", "decimal=. (or delimiter=,"],
    );
    assert_eq!(prices_and_names(as_wadi_writes, &[comma, ("delimiter", ",")]).unwrap().0, [Some(1125.0)]);
    assert_eq!(prices("unit_price~name\n1~a\n", ("delimiter", "~")), [Some(1.0)]);
    assert_eq!(prices("made,today\nunit_price,name\n1,a\n", ("header_line", "2")), [Some(1.0)]);
    assert_has(prices_and_names(CLEAN, &[("delimeter", ";")]).unwrap_err(), &["did you mean `delimiter`?"]);
}

#[test]
fn a_time_where_a_date_is_wanted_is_called_that() {
    let folder = Folder::new();
    let request = Request::new(["y"]).from(folder.write("t.csv", "day,n\n2010/01/01 01:00,1\n"));
    assert_has(kit("y = due(day, n)").execute(&request).unwrap_err(), &["line 2", "take it as a DateTime"]);
}

#[test]
fn declared_types_come_before_guesses() {
    let (prices, names) = prices_and_names("unit_price,name\nNA,00123\nNaN,NA\n", &[]).unwrap();
    assert!(prices[0].is_none() && prices[1].unwrap().is_nan());
    assert_eq!(names, [Some("00123".to_owned()), Some("NA".to_owned())]);
}

#[test]
fn a_guess_fits_every_row_and_loses_nothing() {
    let folder = Folder::new();
    let rows = "1,1,007,true,2024-01-31,12345678901234567890123,\n".repeat(10_000);
    let url = folder.write(
        "t.csv",
        format!("late_float,late_text,code,flag,day,id,nothing\n{rows}1.5,x,8,FALSE,2024-02-01,1,\n"),
    );
    let table = read_with(&url, &[]).unwrap();
    let types: Vec<_> = table.as_struct().columns().iter().map(|column| column.data_type().clone()).collect();
    use DataType::{Boolean, Date32, Float64, Null, Utf8};
    assert_eq!(types, [Float64, Utf8, Utf8, Boolean, Date32, Utf8, Null]);
}

#[test]
fn nulls_at_the_end_of_one_column_are_kept_if_that_is_asked_for() {
    let driver = kit("text = longer(name, name)");
    for (text, setting, rows) in [
        ("name\na\n\n\n", "keep", 3),
        ("name\r\na\r\n\r\n", "keep", 2),
        ("name\na\n", "keep", 1),
        ("name\na", "keep", 1),
        ("name\na\n\n", "skip", 1),
    ] {
        let folder = Folder::new();
        let request =
            Request::new(["text"]).from(folder.write("t.csv", text)).read_option("empty_rows", setting);
        assert_eq!(driver.execute(&request).unwrap()["text"].to_array().unwrap().len(), rows, "{text:?}");
    }
}

#[test]
fn text_is_not_rounded_to_f32_for_a_reader_of_f64() {
    let folder = Folder::new();
    let source = "from wadi_sdk import F32\ndef narrow(x: F32) -> F32:\n    return x\ndef wide(x: float) -> float:\n    return x\n";
    let driver = wadi::Builder::new().module("m", folder.write("m.py", source)).build().unwrap();
    let run = |outputs: &[&str]| {
        driver.execute(&Request::new(outputs.to_vec()).from(folder.write("t.csv", "x\n0.1\n")))
    };
    assert_eq!(run(&["wide"]).unwrap()["wide"].to_vec::<f64>().unwrap(), [0.1]);
    assert_has(run(&["wide", "narrow"]).unwrap_err(), &["both as f32 and as f64"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Long enough for whole stretches of plain lines, between those that need more care.
    #[test]
    fn plain_lines_and_others_mix_freely(
        rows in prop::collection::vec((prop::option::of("[a-zé]{1,70}|[a-z]|[a,\"\n]{0,4}"), -99..9999i64, 0..12usize), 1..80),
        ending in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        batch_rows in 1..40usize,
    ) {
        let mut file = format!("name,count{ending}");
        for (name, count, habit) in &rows {
            let quoted = |name: &String| match name.contains([',', '"', '\n']) || name.is_empty() || *habit == 0 {
                true => format!("\"{}\"", name.replace('"', "\"\"")),
                false => name.clone(),
            };
            let extra = ["", ",", ending].get(*habit).copied().unwrap_or_default();
            file += &format!("{},{count}{extra}{ending}", name.as_ref().map(quoted).unwrap_or_default());
        }
        let (folder, driver) = (Folder::new(), kit("text = longer(name, name); number = add_integers(count, zero)"));
        let run = |file: &str| {
            let request = Request::new(["text", "number"]).from(folder.write("t.csv", file)).input("zero", 0);
            driver.execute(&request.read_option("header_line", "1").cutting(cutting(batch_rows, 2)))
        };
        let (names, counts): (Vec<_>, Vec<_>) = rows.into_iter().map(|(name, count, _)| (name, count)).unzip();
        let outputs = run(&file).unwrap();
        prop_assert_eq!(outputs["text"].to_vec::<Option<String>>().unwrap(), names);
        prop_assert_eq!(outputs["number"].to_vec::<i64>().unwrap(), counts);

        let line = file.replace(ending, "\n").lines().count() + 1;
        assert_has(run(&format!("{file}a,b{ending}")).unwrap_err(), &[&format!("line {line}, column `count`")]);
    }
}
