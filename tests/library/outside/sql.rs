//! SQL nodes on embedded DataFusion.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use serde_json::{Value as Json, json};
use wadi::{Builder, Driver, ErrorKind, Monitor, Request, Result};
use wadi_tests::{assert_has, json_with, nonzero};

use super::{output, project};
use crate::files::Folder;

/// A `.sql` module over the table `t`, beside these tables of `[nodes]`.
fn views(folder: &Folder, sql: &str, nodes: &str) -> Builder {
    folder.write("t.csv", "Id,k,n\n1,a,10\n2,b,20\n3,a,30\n");
    project(folder, &format!("t = {{ load = 't.csv', extract = ['k', 'n'] }}\n{nodes}"))
        .module("views", folder.write("views.sql", sql))
}

fn ask(text: &str) -> Result<Json> {
    let folder = Folder::new();
    json_with(
        &views(&folder, "", "q.use = 'query'").build()?,
        "q",
        Request::default().input("text", text).input("floor", 15),
    )
}

#[test]
fn views_and_modules_chain_into_one_query() {
    let folder = Folder::new();
    let sql = "-- Not a doc.\n\n-- Big rows;\n-- that is, ≥ $limit.\ncreate or replace view Big as select * from t where n >= $limit;\n\
               CREATE VIEW totals AS SELECT k, sum(n) AS total FROM q GROUP BY k ORDER BY k";
    let nodes = "q = { use = 'query', bind = { t = 'big', text.value = 'SELECT k, n + $floor AS n FROM t', floor = 1 } }";
    let driver = views(&folder, sql, nodes).config("limit", 20).build().unwrap();
    assert_eq!(output(&driver, "totals").unwrap(), json!([{"k": "a", "total": 31}, {"k": "b", "total": 21}]));
    let big = &driver.graph().nodes()[driver.graph().find("big").unwrap()];
    assert_eq!((big.doc.as_str(), big.location.as_str()), ("Big rows;\nthat is, ≥ $limit.", "views.sql:5"));

    let probed = driver.probe(&Request::new(["totals"])).unwrap();
    let [(_, plan)] = &probed.queries[..] else { panic!("{probed:?}") };
    assert_has(plan, &["Aggregate", "projection=[k, n], partial_filters"]);
    assert_eq!(
        driver
            .check(&Request::new(["totals"]))
            .unwrap()
            .plan()
            .passes
            .iter()
            .filter(|pass| pass.reads_rows())
            .count(),
        1
    );
}

#[test]
fn columns_that_nodes_compute_go_in_and_come_out() {
    let folder = Folder::new();
    folder.write("t.csv", "k,n\na,10\nb,20\na,30\n");
    let nodes = "t = { load = 't.csv', extract = { k = 'string', n = 'f64' } }\n\
                 half = { use = 'divide', bind = { a = 'n', b = 2 } }\nhalves.assemble = ['k', 'half']\nsums.extract = ['sum']\n\
                 usual = { use = 'mean', bind.a = 'sum' }\nshare = { use = 'divide', bind = { a = 'sum', b = 'usual' } }";
    let driver = |select: &str| {
        let view = format!("CREATE VIEW sums AS SELECT {select} FROM halves GROUP BY k ORDER BY k");
        project(&folder, nodes).module("views", folder.write("views.sql", view)).build().unwrap()
    };
    assert_eq!(output(&driver("sum(half) * 3 AS sum"), "share").unwrap(), json!([60.0 / 45.0, 30.0 / 45.0]));
    let probe = |select| driver(select).probe(&Request::new(["share"])).unwrap_err();
    assert_has(probe("sum(hal) AS sum"), &["node `sums`", "views.sql:1", "No field named hal"]);
    assert_has(probe("k AS sum"), &["its column `sum` has the wrong type"]);
}

#[test]
fn integer_overflow_is_an_error() {
    const MAX: &str = "9223372036854775807";
    for expression in [
        "MAX + id",
        "-MAX - n",
        "MAX * n",
        "MAX + 1",
        "-(-MAX - id / id)",
        "sum(MAX - id)",
        "sum(MAX - id) OVER ()",
        "sum(DISTINCT MAX - id)",
        "CAST(100 AS TINYINT) * CAST(n AS TINYINT)",
    ] {
        let text = format!("SELECT {} AS x FROM t", expression.replace("MAX", MAX));
        assert_has(ask(&text).expect_err(expression).to_string().to_lowercase(), &["overflow"]);
    }
    let fine = "SELECT k, sum(n) * 2 - $floor AS a, sum(n / 2.0) AS b, sum(n) FILTER (WHERE id > 1) AS c, sum(sum(n)) OVER () AS d \
                FROM t GROUP BY k HAVING sum(n) > 20 ORDER BY sum(n) LIMIT $floor";
    assert_eq!(ask(fine).unwrap(), json!([{"k": "a", "a": 65, "b": 20.0, "c": 30, "d": 40}]));
    let nested = "SELECT id % 2 + 1 AS x, (SELECT max(n) + 1 FROM t) AS y FROM t WHERE n + 1 IN (SELECT n + 1 FROM t WHERE id - 1 = 0)";
    assert_eq!(ask(nested).unwrap(), json!([{"x": 2, "y": 31}]));
    assert_eq!(
        ask("SELECT id + 1, count(*) FROM t GROUP BY id + 1 ORDER BY 1 LIMIT 1").unwrap(),
        json!([{"id_1": 2, "count": 1}])
    );
}

#[test]
fn a_sum_does_not_call_nodes_named_narrow_and_widen() {
    let (folder, nodes) = (Folder::new(), "narrow.use = 'divide'\nwiden.use = 'divide'");
    let sql = "CREATE VIEW plain AS SELECT sum(n) AS total FROM t;
               CREATE VIEW calling AS SELECT sum(narrow(n, 2)) AS half, sum(widen(n, 4)) AS quarter FROM t";
    let driver = views(&folder, sql, nodes).build().unwrap();
    assert_eq!(output(&driver, "plain").unwrap(), json!([{"total": 60}]));
    assert_eq!(output(&driver, "calling").unwrap(), json!([{"half": 30.0, "quarter": 15.0}]));
}

#[test]
fn row_wise_nodes_are_functions() {
    assert_eq!(
        ask("SELECT label(id) = label(1) AS same, divide(n, 4) AS x FROM t WHERE is_less(n, $floor)")
            .unwrap(),
        json!([{"same": true, "x": 2.5}])
    );
    assert_has(
        ask("SELECT add_integers(9223372036854775807, id) FROM t").unwrap_err(),
        &["node `add_integers` of module `kit`", "overflow"],
    );
    assert_has(ask("SELECT divide(k, 4) FROM t").unwrap_err(), &["argument 1 of `divide`"]);
}

#[test]
fn it_has_no_files_no_ddl_and_no_settings() {
    for text in [
        "SELECT * FROM 't.csv'",
        "COPY t TO 'x.csv'",
        "CREATE TABLE x AS SELECT 1",
        "SET datafusion.execution.batch_size = 1",
        "SHOW ALL",
        "EXPLAIN SELECT 1",
    ] {
        assert_eq!(ask(text).expect_err(text).kind(), ErrorKind::Denied, "{text}");
    }
    assert_has(
        ask("SELECT * FROM information_schema.df_settings").unwrap_err(),
        &["no connection `information_schema`"],
    );
    assert_has(ask("SELECT id AS \"A b\", n AS a_b FROM t").unwrap_err(), &["are both `a_b`"]);
    let doubling: String =
        (1..40).map(|n| format!(", w{n} AS (SELECT a.x FROM w{0} AS a, w{0} AS b)", n - 1)).collect();
    assert_eq!(
        ask(&format!("WITH w0 AS (SELECT 1 AS x){doubling} SELECT * FROM w39")).unwrap_err().kind(),
        ErrorKind::Limit
    );
    for long in
        ["1 + ".repeat(10_000) + "1", "1 UNION ALL SELECT ".repeat(5_000) + "1", "1, ".repeat(100_000) + "1"]
    {
        assert_eq!(ask(&format!("SELECT {long}")).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_window_over_unordered_rows_must_name_its_order() {
    let folder = Folder::new();
    let nodes = "q.extract = { x = { from = 'n' }, id = {} }\nplain = { use = 'sum_of_3', bind.a = 'x' }\nby_id = { use = 'sum_of_3', bind.a = 'x', window.order = 'id' }";
    let driver = |end: &str| {
        views(&folder, &format!("CREATE VIEW q AS SELECT * FROM t {end}"), nodes).build().unwrap()
    };
    assert_has(output(&driver(""), "plain").unwrap_err(), &["the window of `plain`", "ORDER BY"]);
    assert_eq!(output(&driver(""), "by_id").unwrap(), json!([10.0, 30.0, 60.0]));
    assert_eq!(output(&driver("ORDER BY id DESC"), "plain").unwrap(), json!([30.0, 50.0, 60.0]));
    let filtered = Request::default().filter(Some("q"), "id <> 2");
    assert_eq!(json_with(&driver("ORDER BY id DESC"), "plain", filtered).unwrap(), json!([30.0, 40.0]));
}

#[test]
fn a_node_has_one_value_however_often_it_is_read() {
    let folder = Folder::new();
    let mut sql = "CREATE VIEW v0 AS SELECT random() AS x FROM t; CREATE VIEW w0 AS SELECT 1 AS x;\n\
                   CREATE VIEW same AS SELECT count(*) AS n FROM v0 AS a JOIN copy AS b USING (x); CREATE VIEW copy AS SELECT x FROM v0;".to_owned();
    // Each of these reads the one before it twice over.
    (1..40).for_each(|n| {
        sql += &format!("CREATE VIEW w{n} AS SELECT max(a.x + 1) AS x FROM w{0} AS a, w{0} AS b;", n - 1)
    });
    let nodes = "v0.extract = ['x']\ntop = { use = 'below_max', bind = { a = 'x', b = 'x' } }";
    let driver = views(&folder, &sql, nodes).build().unwrap();
    assert_eq!(output(&driver, "same").unwrap(), json!([{"n": 3}]));
    assert!(output(&driver, "top").unwrap().as_array().unwrap().contains(&json!(0.0)));
    assert_eq!(output(&driver, "w39").unwrap(), json!([{"x": 40}]));
}

#[test]
fn what_datafusion_would_get_wrong_is_mended_or_refused() {
    let exact = ask("SELECT CAST(CAST(1234567890123456.78 AS DECIMAL(20, 2)) AS TEXT) AS x");
    assert_eq!(exact.unwrap(), json!([{"x": "1234567890123456.78"}]));
    let sum = |digits| {
        ask(&format!("SELECT CAST(sum(CAST({} AS DECIMAL(38, 0))) AS TEXT) AS x FROM t", "9".repeat(digits)))
    };
    assert_eq!(sum(37).unwrap(), json!([{"x": format!("2{}7", "9".repeat(36))}]));
    assert_has(sum(38).unwrap_err(), &["Overflowing"]);
    assert_has(ask("SELECT k FROM t EXCEPT ALL SELECT 'a'").unwrap_err(), &["EXCEPT ALL"]);

    let folder = Folder::new();
    let sql = "CREATE VIEW drawn AS SELECT id, random() AS z FROM t;\n\
               CREATE VIEW same AS SELECT count(*) AS n FROM drawn a JOIN drawn b ON a.id = b.id AND a.z = b.z;\n\
               CREATE VIEW ranked AS SELECT id FROM t ORDER BY id DESC;\n\
               CREATE VIEW best AS SELECT * FROM ranked LIMIT 1";
    let driver = views(&folder, sql, "").build().unwrap();
    assert_eq!(output(&driver, "same").unwrap(), json!([{"n": 3}]));
    assert_has(output(&driver, "best").unwrap_err(), &["repeat the ORDER BY"]);
}

fn large(folder: &Folder, text: &str) -> (Driver, Request) {
    const ROWS: i64 = 1_500_000;
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| row * 7919 % ROWS)));
    let names: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("name {row:020}"))));
    let path = folder.path("large.parquet");
    let table = RecordBatch::try_from_iter([("id", ids), ("name", names)]).unwrap();
    super::copier().execute(&Request::default().input("t", table).to(["t"], &path)).unwrap();
    let driver = project(folder, "q.use = 'query'").sql_memory(32 << 20).build().unwrap();
    (driver, Request::default().node_from("t", path).input("text", text).threads(nonzero(2)))
}

#[test]
fn sorts_groups_and_joins_spill_past_the_memory_limit() {
    for (text, expected) in [
        (
            "SELECT max(CAST(rank AS BIGINT) - id) AS x FROM (SELECT id, max(name) AS name, row_number() OVER (ORDER BY id) AS rank FROM t GROUP BY id) WHERE name > ''",
            1,
        ),
        ("SELECT count(*) AS x FROM t AS a JOIN t AS b ON a.id = b.id AND a.name = b.name", 1_500_000),
    ] {
        let folder = Folder::new();
        let (driver, request) = large(&folder, text);
        assert_eq!(json_with(&driver, "q", request).unwrap(), json!([{"x": expected}]));
    }
    let folder = Folder::new();
    let (driver, request) = large(&folder, "SELECT array_agg(name) AS x FROM t");
    assert_has(json_with(&driver, "q", request).unwrap_err(), &["ran out of memory", "[sql]"]);
}

#[test]
fn cancelling_stops_a_query() {
    let (folder, monitor) = (Folder::new(), Monitor::default());
    let driver = views(&folder, "CREATE VIEW q AS SELECT max(value % 7) FROM range(9000000000000)", "")
        .build()
        .unwrap();
    std::thread::scope(|scope| {
        let run = scope.spawn(|| driver.execute(&Request::new(["q"]).monitor(monitor.clone())));
        std::thread::sleep(Duration::from_millis(200));
        monitor.cancel();
        assert_eq!(run.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn a_file_that_is_not_views_is_refused_with_its_line() {
    let folder = Folder::new();
    let error = |sql| views(&folder, sql, "").build().err().unwrap();
    assert_has(error("CREATE VIEW a AS SELECT 1;\n\nDROP TABLE t;"), &["views.sql:3", "only views"]);
    assert_has(error("\nCREATE VIEW a AS\nSELECT (1 FROM t;"), &["views.sql:2", "Line: 3, Column: 11"]);
}
