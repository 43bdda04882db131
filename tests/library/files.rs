//! Files in and out.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use wadi::{Driver, Event, Monitor, Request, Value};
use wadi_tests::{assert_has, builder, cutting, kit, nonzero};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.0.path().join(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

/// With no nodes, a driver can still copy a table.
pub fn no_nodes() -> Driver {
    wadi::Builder::new().build().unwrap()
}

fn sample(rows: usize) -> RecordBatch {
    let texts = [Some("plain"), None, Some(""), Some(" a,\"b\";\r\nc "), Some("NA"), Some("é")];
    let floats = [Some(0.1), None, Some(f64::INFINITY), Some(-1e300), Some(5e-324), Some(1e22)];
    let some = |row: usize| (row % 6 != 1).then_some(row);
    let columns: [(_, ArrayRef); 6] = [
        ("text", Arc::new(StringArray::from_iter((0..rows).map(|row| texts[row % 6])))),
        ("float", Arc::new(Float64Array::from_iter((0..rows).map(|row| floats[row % 6])))),
        (
            "integer",
            Arc::new(Int64Array::from_iter((0..rows).map(|row| some(row).map(|row| i64::MAX - row as i64)))),
        ),
        ("flag", Arc::new(BooleanArray::from_iter((0..rows).map(|row| some(row).map(|row| row % 4 == 0))))),
        ("day", Arc::new(Date32Array::from_iter((0..rows).map(|row| some(row).map(|row| row as i32))))),
        (
            "at",
            Arc::new(
                TimestampMicrosecondArray::from_iter((0..rows).map(|row| some(row).map(|row| row as i64)))
                    .with_timezone("UTC"),
            ),
        ),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

fn copy(table: &RecordBatch, url: &str) -> ArrayRef {
    let (driver, names) = (no_nodes(), table.schema_ref().fields().iter().map(|field| field.name()));
    let written = driver
        .execute(&Request::default().columns(table.clone()).to(names, url).cutting(cutting(16, 2)))
        .unwrap()
        .written;
    assert_eq!(
        (written[0].rows, written[0].bytes),
        (table.num_rows() as u64, fs::metadata(url).unwrap().len())
    );
    read(url).unwrap()
}

pub fn read_with(url: &str, options: &[(&str, &str)]) -> wadi::Result<ArrayRef> {
    let driver = builder(&[("tables", "y = unchanged(x)")]).build().unwrap();
    let request = Request::new(["x"]).node_from("x", url).cutting(cutting(7, 3)).threads(nonzero(3));
    driver.execute(&options.iter().fold(request, |request, (key, value)| request.read_option(*key, *value)))?["x"].to_array()
}

fn read(url: &str) -> wadi::Result<ArrayRef> {
    read_with(url, &[])
}

#[test]
fn every_format_gives_back_what_was_written() {
    let (folder, table) = (Folder::new(), sample(200));
    for name in ["t.csv", "t.TSV", "t.parquet", "t.arrow", "t.arrows"] {
        assert_eq!(
            copy(&table, &folder.path(name)).as_ref(),
            &StructArray::from(table.clone()) as &dyn Array,
            "{name}"
        );
    }
}

#[test]
fn an_empty_file_keeps_its_schema() {
    let (folder, table) = (Folder::new(), sample(0));
    for name in ["t.parquet", "t.arrow", "t.arrows"] {
        assert_eq!(
            copy(&table, &folder.path(name)).as_ref(),
            &StructArray::from(table.clone()) as &dyn Array,
            "{name}"
        );
    }
    let request =
        Request::default().from(folder.write("in.csv", "a,b\n")).to(["a", "y"], folder.path("out.csv"));
    kit("y = add(a, b)").execute(&request).unwrap();
    assert_eq!(fs::read_to_string(folder.path("out.csv")).unwrap(), "a,y\n");
}

#[test]
fn parquet_is_read_across_row_groups_of_any_size() {
    let (folder, table) = (Folder::new(), sample(300));
    for rows in [1, 21, 50, 1000] {
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(rows))
            .set_write_batch_size(8)
            .set_data_page_row_count_limit(8);
        let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
        writer.write(&table).unwrap();
        let url = folder.write("t.parquet", writer.into_inner().unwrap());
        assert_eq!(read(&url).unwrap().as_ref(), &StructArray::from(table.clone()) as &dyn Array);
    }
}

#[test]
fn a_truncated_or_misnamed_file_is_an_error() {
    let folder = Folder::new();
    for name in ["t.parquet", "t.arrow", "t.arrows"] {
        copy(&sample(200), &folder.path(name));
        let bytes = fs::read(folder.path(name)).unwrap();
        for damaged in [&bytes[..bytes.len() / 2 + 1], b"a,b\n1,2\n", b""] {
            assert_has(read(&folder.write(name, damaged)).unwrap_err(), &["cannot read", name]);
        }
    }
    assert_has(read(&folder.write("t.xls", "")).unwrap_err(), &["no format has the extension `.xls`"]);
    assert_has(read(&folder.path("absent.csv")).unwrap_err(), &["absent.csv", "no such file"]);
}

#[test]
fn a_failed_run_publishes_nothing() {
    let folder = Folder::new();
    let old = folder.write("old.csv", "old");
    let x = [vec![1.0; 1000], vec![-1.0]].concat();
    let request = Request::default()
        .input("x", x)
        .to(["x"], &old)
        .to(["y"], folder.path("new.parquet"))
        .cutting(cutting(10, 1));
    builder(&[("faulty", "y = errs(x)")]).build().unwrap().execute(&request).unwrap_err();
    assert_eq!(
        (folder.names(), fs::read_to_string(old).unwrap()),
        (vec!["old.csv".to_owned()], "old".to_owned())
    );
}

#[test]
fn a_file_is_replaced_in_place_through_links_and_keeps_its_mode() {
    let folder = Folder::new();
    let (real, link) = (folder.write("real.csv", "x\n1\n3\n"), folder.path("link.csv"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let driver = kit("m = mean(x); y = add(x, m)");
    driver.execute(&Request::default().from(&real).to(["x", "y"], &link)).unwrap();
    assert_eq!(fs::read_to_string(&real).unwrap(), "x,y\n1.0,3.0\n3.0,5.0\n");
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    let twice = Request::default().from(&real).to(["x"], &link).to(["y"], &real);
    assert_has(driver.execute(&twice).unwrap_err(), &["would both be written"]);
}

#[test]
fn a_second_pass_reads_the_same_version_or_fails() {
    let run = |change: fn(&str)| {
        let folder = Folder::new();
        let url = folder.write("x.csv", "x\n1\n3\n");
        let changed = url.clone();
        let monitor = Monitor::new(move |event| {
            if let Event::Progress { pass: 1, .. } = event {
                change(&changed);
            }
        });
        let outputs =
            kit("m = mean(x); y = add(x, m)").execute(&Request::new(["y"]).from(url).monitor(monitor))?;
        Value::to_vec::<f64>(&outputs["y"])
    };
    let replace = |url: &str| fs::remove_file(url).and_then(|()| fs::write(url, "x\n100\n")).unwrap();
    assert_eq!(run(replace).unwrap(), [3.0, 5.0]);
    assert_has(
        run(|url| fs::write(url, "x\n100\n300\n").unwrap()).unwrap_err(),
        &["it changed during the run"],
    );
}
