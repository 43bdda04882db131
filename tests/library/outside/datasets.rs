//! Globs, folders and partitions.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};
use wadi::Request;
use wadi_tests::{assert_has, cutting, json_with, python};

use super::{copier, copy, output, project, read};
use crate::files::Folder;

#[test]
fn files_are_one_table_in_the_order_of_their_names() {
    let folder = Folder::new();
    folder.write("in [1]/part-10.csv", "Code;N\n7;2.5\n");
    folder.write("in [1]/part-2.csv", "n,code\n1,007\n2,8\n");
    folder.write("in [1]/part-3.csv", "n,code\n");
    folder.write("in [1]/_SUCCESS", "");
    folder.write("in [1]/.part-2.csv.crc", "x");
    let expected = json!([{"n": 1.0, "code": "007"}, {"n": 2.0, "code": "8"}, {"n": 2.5, "code": "7"}]);
    for (place, batch_rows) in [("in [1]", 1), ("in [1]/part-*.csv", 2), ("*/part-[0-9]*", 3)] {
        let request = Request::default().node_from("t", folder.path(place)).cutting(cutting(batch_rows, 1));
        assert_eq!(json_with(&copier(), "t", request).unwrap(), expected, "{place}");
    }
    folder.write("in [1]/part-4.csv", "n,code,note\n1,2,x\n");
    assert_has(read(&folder.path("in [1]"), &[]).unwrap_err(), &["part-4.csv has a column `note`"]);
    folder.write("in [1]/part-4.csv", "n\n1\n");
    assert_has(
        read(&folder.path("in [1]"), &[]).unwrap_err(),
        &["part-4.csv differs from part-2.csv", "no column `code`"],
    );
}

#[test]
fn a_later_file_of_another_type_converts_or_is_refused() {
    let folder = Folder::new();
    let write =
        |name: &str, text: &str| copy(&folder.write("source.csv", text), &folder.path(name), &[]).unwrap();
    write("t/a.parquet", "n\n1.5\n");
    write("t/b.parquet", "n\n2\n");
    assert_eq!(read(&folder.path("t"), &[]).unwrap(), json!([{"n": 1.5}, {"n": 2.0}]));
    write("t/b.parquet", "n\n9007199254740993\n");
    assert_has(read(&folder.path("t"), &[]).unwrap_err(), &["`n` in b.parquet is not Float64"]);
}

#[test]
fn partitions_always_make_one_table() {
    let folder = Folder::new();
    let write = |rows: &str| {
        copy(
            &folder.write("source.csv", format!("day,n\n{rows}\n")),
            &folder.path("t/"),
            &[("partition_by", "day")],
        )
    };
    write("1,").unwrap();
    write("2,7").unwrap();
    assert_has(write("3,1.5").unwrap_err(), &["`n` is Float64, but the other partitions have Int64"]);
    write("4,").unwrap();
    let expected = json!([{"n": null, "day": 1}, {"n": 7, "day": 2}, {"n": null, "day": 4}]);
    assert_eq!(read(&folder.path("t"), &[]).unwrap(), expected);
}

#[test]
fn an_empty_json_file_is_not_an_empty_table() {
    let folder = Folder::new();
    assert_has(read(&folder.write("t.json", "\n"), &[]).unwrap_err(), &["it is empty"]);
    assert_eq!(read(&folder.write("t.json", "[]"), &[]).unwrap(), json!([]));
}

#[test]
fn partitions_go_both_ways_with_pyarrow() {
    let folder = Folder::new();
    let pyarrow = |command: &str, name: &str| {
        python("other_tools.py", &[Path::new(command), folder.path(name).as_ref()])
    };
    pyarrow("write-partitions", "theirs");
    let theirs: Json = serde_json::from_str(&pyarrow("read-partitions", "theirs")).unwrap();
    let written =
        copy(&folder.path("theirs"), &folder.path("ours/"), &[("partition_by", "region,year")]).unwrap();
    assert_eq!(
        (written.rows, serde_json::from_str::<Json>(&pyarrow("read-partitions", "ours")).unwrap()),
        (4, theirs)
    );

    // Another program's file in a partition is replaced with it, and the other partitions are not touched.
    let new = folder.write("new.csv", "region,year,n\na/b,2024,5\n");
    let untouched = || {
        fs::metadata(folder.path("theirs/region=a%2Fb/year=9/part-0.parquet")).unwrap().modified().unwrap()
    };
    let before = untouched();
    (0..2).for_each(|_| _ = copy(&new, &folder.path("theirs"), &[("partition_by", "region,year")]).unwrap());
    let rows: Vec<Json> = serde_json::from_str(&pyarrow("read-partitions", "theirs")).unwrap();
    assert_eq!(
        (Json::from_iter(rows.iter().map(|row| row["n"].clone())), untouched()),
        (json!([2, 3, 4, 5]), before)
    );
    assert_eq!(fs::read_dir(folder.path("theirs")).unwrap().count(), 3);
    assert_has(
        copy(&new, &folder.path("theirs"), &[("partition_by", "year")]).unwrap_err(),
        &["not partitioned by year"],
    );
}

#[test]
fn a_partitions_value_cannot_name_another_folder() {
    let folder = Folder::new();
    let source = folder.write(
        "t.jsonl",
        r#"{"k":"../../x","n":1} {"k":"","n":2} {"k":"__HIVE_DEFAULT_PARTITION__","n":3} {"k":null,"n":4}"#,
    );
    copy(&source, &folder.path("out/t.csv"), &[("partition_by", "k")]).unwrap();
    let mut rows = read(&folder.path("out/t.csv"), &[]).unwrap();
    rows.as_array_mut().unwrap().sort_by_key(|row| row["n"].as_i64());
    assert_eq!(
        (rows, folder.names()),
        (read(&source, &[]).unwrap(), vec!["out".to_owned(), "t.jsonl".to_owned()])
    );
}

#[test]
fn a_value_too_long_for_a_folder_changes_nothing() {
    let folder = Folder::new();
    let save =
        |rows: &str| copy(&folder.write("t.csv", rows), &folder.path("out/"), &[("partition_by", "k")]);
    save("k,n\na,1\n").unwrap();
    assert_has(
        save(&format!("k,n\na,2\n{},3\n", "水".repeat(29))).unwrap_err(),
        &["k=%E6%B0%B4", "too long"],
    );
    save("k,n\nb,4\n").unwrap();
    assert_eq!(read(&folder.path("out/"), &[]).unwrap(), json!([{"n": 1, "k": "a"}, {"n": 4, "k": "b"}]));
}

#[test]
fn a_filter_opens_only_the_partitions_that_it_needs() {
    let folder = Folder::new();
    let source = folder.write("t.csv", "day,n\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-01,4\n");
    copy(&source, &folder.path("t/"), &[("partition_by", "day")]).unwrap();
    folder.write("t/day=2024-01-03/data.parquet", "damaged");
    let driver = project(&folder, "t = { load = 't', extract = ['n'] }").build().unwrap();
    let filtered = Request::default().filter(Some("t"), "day < '2024-01-03'").filter(Some("t"), "n > 1");
    assert_eq!(json_with(&driver, "n", filtered).unwrap(), json!([4, 2]));
    assert_has(output(&driver, "n").unwrap_err(), &["day=2024-01-03/data.parquet"]);
    assert_has(
        json_with(&driver, "n", Request::default().filter(Some("n"), "n > 1")).unwrap_err(),
        &["does not scan it"],
    );
}

#[test]
fn a_glob_does_not_follow_a_link_out_of_its_grant() {
    let folder = Folder::new();
    folder.write("open/a.csv", "n\n1\n");
    let driver = project(&folder, "t = { use = 'scan', bind.url.value = 'open/**/*.csv' }")
        .grant_read("outside", "open")
        .build()
        .unwrap();
    assert_eq!(output(&driver, "t").unwrap(), json!([{"n": 1}]));
    std::os::unix::fs::symlink(folder.write("secret.csv", "n\n2\n"), folder.path("open/b.csv")).unwrap();
    assert_has(output(&driver, "t").unwrap_err(), &["leads outside what is granted"]);
}

#[test]
fn json_files_with_no_rows_are_passed_over() {
    let folder = Folder::new();
    for (name, text) in [("a", "[]"), ("b", "[{\"n\": 1}]"), ("c", "[]"), ("d", "[{\"n\": 2}]"), ("e", "[]")]
    {
        folder.write(&format!("t/{name}.json"), text);
    }
    assert_eq!(read(&folder.path("t"), &[]).unwrap(), json!([{"n": 1}, {"n": 2}]));
}

#[test]
fn a_partition_is_not_replaced_beside_a_file_that_may_hold_its_old_rows() {
    let folder = Folder::new();
    let old = folder.write("t/day=1/000000_0", "old rows");
    let write = |rows| copy(&folder.write("in.csv", rows), &folder.path("t/"), &[("partition_by", "day")]);
    assert_has(write("day,n\n1,5\n").unwrap_err(), &["day=1/000000_0", "old rows"]);
    write("day,n\n2,5\n").unwrap();
    assert!(Path::new(&old).exists());
}
