//! The same SQL nodes on DataFusion, DuckDB, SQLite and PostgreSQL, and savers to the last three.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use wadi_tests::proxy::{Cut, proxy};
use wadi_tests::servers::{Environment, SECRET, Server, driver, installed, postgres_url};
use wadi_tests::{assert_has, public_data, repository};

use crate::{COPIER, Outcome, command_in, folder_with, outcome, wadi_in};

const KINDS: [&str; 3] = ["duckdb", "sqlite", "postgresql"];

/// A connection that is named after its kind.
pub fn connection(kind: &str) -> String {
    let place =
        if kind == "postgresql" { "uri = '${DATABASE_URL}'".into() } else { format!("path = '{kind}.db'") };
    format!("connections.{kind} = {{ kind = '{kind}', driver = '{}', {place} }}\n", driver(kind))
}

pub fn environment(port: u16) -> Environment {
    let names = ["DUCKDB_DRIVER", "SQLITE_DRIVER", "POSTGRESQL_DRIVER"];
    names.into_iter().zip(KINDS.map(driver)).chain([("DATABASE_URL", postgres_url(port, SECRET))]).collect()
}

/// A module's query `q` over the table `t`, with a profile for each engine. `trusted` grants all of them.
struct Shop {
    folder: TempDir,
    server: Server,
}

impl Shop {
    fn new() -> Self {
        let modules = repository().join("tests/modules");
        let mut manifest =
            format!("modules = {{ outside = '{0}/outside', kit = '{0}/kit' }}\n", modules.display());
        manifest += "nodes.t.input = 'table'\nnodes.q.use = 'query_for'\nconfig = { word = \"it's\", day = 2024-01-02 }\n";
        for kind in KINDS {
            manifest += &connection(kind);
            manifest += &format!("profile.{kind}.sql.engine = '{kind}'\n");
        }
        manifest += "profile.datafusion = {}\nprofile.trusted.grants.outside.read = ['db://duckdb', 'db://sqlite', 'db://postgresql']\n";
        let rows =
            b"id,Customer Name,amount,day\n1,it's,7,2024-01-01\n2,b,2,2024-01-02\n3,it's,,2024-01-03\n";
        Self {
            folder: folder_with(&[("wadi.toml", manifest.as_bytes()), ("t.csv", rows)]),
            server: Server::postgres(),
        }
    }

    fn run(&self, arguments: &str) -> Outcome {
        wadi_in(&self.folder, &environment(self.server.port), arguments)
    }

    fn query(&self, profile: &str, text: &str) -> Outcome {
        let arguments = format!("run q --from t=t.csv --profile {profile} --format json --input");
        outcome(
            command_in(&self.folder, &environment(self.server.port), &arguments).arg(format!("text={text}")),
        )
    }

    fn save(&self, rows: &str, url: &str, option: &str) -> Outcome {
        fs::write(self.folder.path().join("new.csv"), rows).unwrap();
        let option = if option.is_empty() { String::new() } else { format!("--write-option {option}") };
        self.run(&format!("run --from t=new.csv --to t={url} {option}"))
    }

    fn rows(&self, url: &str) -> String {
        let csv = self.run(&format!("run t --from t={url} --format csv")).ok();
        let mut lines: Vec<_> = csv.lines().collect();
        lines[1..].sort_unstable();
        lines.join(" ")
    }
}

#[test]
fn jaffle_shop_gives_the_published_values_on_every_engine() {
    let Some(data) = public_data("jaffle_shop") else { return };
    let server = Server::postgres();
    let run = |arguments: &str| {
        let arguments = format!(
            "{arguments} -C examples/jaffle_shop --config extension=parquet --config folder={}",
            data.display()
        );
        wadi_in(repository(), &environment(server.port), &arguments)
    };
    let embedded = run("run --format json").json();
    let rows = embedded["customers"].as_array().unwrap();
    let values = |name: &'static str| rows.iter().filter_map(move |row| row[name].as_i64());
    assert_eq!(
        (rows.len(), values("number_of_orders").count(), values("number_of_orders").sum()),
        (100, 62, 99)
    );
    let best = rows.iter().max_by_key(|row| row["total_amount"].as_i64()).unwrap();
    assert_eq!(
        (values("total_amount").sum(), &best["total_amount"], &best["customer_id"]),
        (167200, &json!(9900), &json!(51))
    );
    for kind in KINDS {
        assert_eq!(run(&format!("run --format json --profile {kind}")).json(), embedded, "{kind}");
        let checked = run(&format!("check --profile {kind}")).ok();
        assert_eq!(checked.matches("runs on `warehouse`").count(), 1, "{checked}");
    }
}

#[test]
fn a_query_means_the_same_on_every_engine() {
    let shop = Shop::new();
    for (text, expected) in [
        (
            "SELECT id FROM t WHERE customer_name = $word AND day >= $day OR $word = 'x' ORDER BY 1",
            json!([{"id": 3}]),
        ),
        (
            "SELECT sum(amount), avg(amount) AS mean, min(day) AS day FROM t",
            json!([{"sum_amount": 9, "mean": 4.5, "day": "2024-01-01"}]),
        ),
        (
            "SELECT amount / 2 AS half, amount > 2 AS big FROM t WHERE id = 1",
            json!([{"half": 3, "big": true}]),
        ),
        (r"SELECT 'a\'' -- ''''' AS s, - -1 AS n", json!([{"s": r"a\' -- ''", "n": 1}])),
        (
            "WITH t AS (SELECT id + 1 AS id FROM t), u AS (SELECT max(id) AS id FROM t) SELECT * FROM u",
            json!([{"id": 4}]),
        ),
        ("SELECT id FROM t WHERE id > 5 ORDER BY id", json!([])),
        // A module's function cannot run in a database, so this one is split.
        ("SELECT add_integers(id, 10) AS n FROM t ORDER BY id DESC LIMIT 1", json!([{"n": 13}])),
    ] {
        for profile in ["datafusion", "duckdb", "sqlite", "postgresql"] {
            assert_eq!(shop.query(profile, text).json()["q"], expected, "{text} on {profile}");
        }
    }
    for profile in ["datafusion", "duckdb", "sqlite", "postgresql"] {
        shop.query(profile, "SELECT 9223372036854775807 + id AS n FROM t").failure();
    }
}

#[test]
fn a_modules_sql_reads_only_its_inputs_and_its_grants() {
    let shop = Shop::new();
    for kind in KINDS {
        shop.save("pin\n1234\n", &format!("db://{kind}/secrets"), "").ok();
        let granted = format!("SELECT pin FROM {kind}.secrets JOIN t ON id = 1");
        assert_eq!(shop.query("trusted", &granted).json()["q"], json!([{"pin": 1234}]));
        assert_has(shop.query(kind, &granted).failure(), &[&format!("may not read db://{kind}/secrets")]);
        for (text, words) in [
            ("SELECT * FROM secrets", "not one of its `Relation` parameters"),
            (
                "SELECT * FROM (WITH secrets AS (SELECT 1) SELECT * FROM secrets) AS a, secrets",
                "not one of its",
            ),
            ("WITH a AS (SELECT * FROM secrets), secrets AS (SELECT 1) SELECT * FROM a", "not one of its"),
            ("SELECT * FROM 't.csv'", "not one of its"),
            ("SELECT * FROM read_csv('t.csv')", "the table function `read_csv`"),
            ("SELECT current_setting('port')", "needs a grant"),
            ("DROP TABLE secrets", "may only be a query"),
            ("SELECT 1; DROP TABLE secrets", "cannot be read"),
            ("WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone", "may only be a query"),
            ("SELECT * INTO copy FROM t", "may only be a query"),
            ("SET threads = 1", "may only be a query"),
        ] {
            assert_has(shop.query(kind, text).failure(), &[words]);
        }
        let setting = format!("SELECT current_setting('port') FROM {kind}.secrets");
        assert_has(shop.query("trusted", &setting).failure(), &["calls `current_setting`", "`functions`"]);
        assert_eq!(shop.rows(&format!("db://{kind}/secrets")), "pin 1234");
    }
}

#[test]
fn saving_twice_leaves_one_copy_in_each_mode() {
    let shop = Shop::new();
    for kind in KINDS {
        let twice = |rows: &str, table: &str, option: &str| {
            let url = format!("db://{kind}/{table}");
            (0..2).for_each(|_| _ = shop.save(rows, &url, option).ok());
            shop.rows(&url)
        };
        assert_eq!(twice("k,n\na,1\nb,2\n,3\n", "order", ""), "k,n ,3 a,1 b,2");
        assert_eq!(twice("k,n\nb,4\nb,5\n,6\n", "order", "partition_by=k"), "k,n ,6 a,1 b,4 b,5");
        assert_eq!(twice("n,k\n7,a\n8,c'); --\n", "order", "key=k"), "k,n \"c'); --\",8 ,6 a,1 b,4 b,5");
        let url = format!("db://{kind}/order");
        assert_has(
            shop.save("k,n\nd,1\nd,2\n", &url, "key=k").failure(),
            &["the key (d) is on several rows"],
        );
        assert_has(
            shop.save("k,n\nd,1.5\n", &url, "key=k").failure(),
            &["`n` is Float64, but the table has Int64"],
        );
        assert_eq!(twice("k,n\n007,1.5\n", "order", ""), "k,n 007,1.5");
        twice("n\n1\n1\n", "loads", "load_id=monday");
        assert_eq!(twice("n\n1\n", "loads", "load_id=o'clock"), "n,load_id 1,monday 1,monday 1,o'clock");
        twice("n\n2\n", "loads", "load_id=tuesday");
        assert_eq!(twice("n\n", "loads", "load_id=tuesday"), "n,load_id 1,monday 1,monday 1,o'clock");

        // Two tables are one transaction.
        shop.save("k,n\nx,2.5\n", &format!("db://{kind}/fresh --to t=db://{kind}/loads"), "key=k").failure();
        shop.run(&format!("run t --from t=db://{kind}/fresh")).failure();
        let filtered = shop
            .run(&format!("run n --from db://{kind}/loads --where load_id='monday' --format json"))
            .json();
        assert_eq!(filtered, json!({"n": [1, 1]}));
    }
}

#[test]
fn exact_decimals_survive_postgresql() {
    let shop = Shop::new();
    let manifest =
        [COPIER, b"\nnodes.t.schema.price = 'decimal<2>'\n", connection("postgresql").as_bytes()].concat();
    let typed = folder_with(&[("wadi.toml", &manifest), ("t.csv", b"price\n12345678901234567.89\n0.01\n")]);
    let run = |arguments: &str| wadi_in(&typed, &environment(shop.server.port), arguments).ok();
    run("run --from t=t.csv --to t=db://postgresql/prices");
    assert_eq!(
        run("run t --from t=db://postgresql/prices --where t:price>1 --format csv"),
        "price\n12345678901234567.89\n"
    );
    let total: Value = shop.query("trusted", "SELECT sum(price) AS total FROM postgresql.prices").json();
    assert_eq!(total["q"], json!([{"total": "12345678901234567.90"}]));
}

#[test]
fn postgresql_is_given_no_value_that_it_would_change() {
    let shop = Shop::new();
    let mut psql = Command::new(installed("bin/psql"));
    outcome(psql.args([
        "-c",
        "CREATE TABLE prices (n numeric(10,2))",
        &postgres_url(shop.server.port, SECRET),
    ]))
    .ok();
    let save = |ty: &str, value: &str, table: &str| {
        let manifest =
            format!("nodes.t = {{ input = 'table', schema.n = '{ty}' }}\n{}", connection("postgresql"));
        let folder =
            folder_with(&[("wadi.toml", manifest.as_bytes()), ("t.csv", format!("n\n{value}\n").as_bytes())]);
        wadi_in(
            &folder,
            &environment(shop.server.port),
            &format!("run --from t=t.csv --to t=db://postgresql/{table}"),
        )
    };
    save("decimal<4>", "1.2300", "prices").ok();
    assert_has(
        save("decimal<4>", "1.2345", "prices").failure(),
        &["numeric(10,2) would change a value of `n`"],
    );
    assert_eq!(shop.rows("db://postgresql/prices"), "n 1.23");
    save("u64", "9223372036854775807", "hashes").ok();
    assert_has(save("u64", "9223372036854775808", "hashes").failure(), &["9223372036854775808"]);
}

#[test]
fn sqlite_reads_a_column_that_starts_with_many_nulls() {
    let shop = Shop::new();
    let rows: String = (0..3000).map(|row| format!("{row},,\n")).collect();
    shop.save(&format!("id,word,share\n{rows}3000,late,0.1\n"), "db://sqlite/sparse", "").ok();
    assert_has(shop.rows("db://sqlite/sparse"), &[" 2999,, ", " 3000,late,0.1 "]);
}

#[test]
fn a_wrong_password_and_a_lost_connection_are_named() {
    let shop = Shop::new();
    shop.save(&crate::clouds::numbers(50_000), "db://postgresql/t", "").ok();
    let read = |url: String| {
        let said = wadi_in(
            &shop.folder,
            &vec![("DATABASE_URL", url)],
            "run --from t=db://postgresql/t --to t=out.csv",
        )
        .failure();
        assert!(
            !said.contains("hunter2")
                && !said.contains(&SECRET[..20])
                && !shop.folder.path().join("out.csv").exists(),
            "{said}"
        );
        said
    };
    assert_has(read(postgres_url(shop.server.port, "hunter2")), &["password authentication failed"]);
    assert_has(read(postgres_url(shop.server.port, "hunter2%zz")), &["the connection `postgresql`"]);
    let (port, _) = proxy(shop.server.port, Cut::AfterReplyBytes(1 << 20));
    assert_has(read(postgres_url(port, SECRET)), &["db://postgresql/t failed", "the database `postgresql`"]);
}

#[test]
fn dates_decimals_and_nulls_mean_the_same_on_every_engine() {
    let shop = Shop::new();
    for (clauses, ids) in [
        ("WHERE day >= CAST('2024-01-02' AS DATE) ORDER BY id", vec![2, 3]),
        ("WHERE day >= '2024-01-02' ORDER BY id", vec![2, 3]),
        ("WHERE day + INTERVAL '1 day' = DATE '2024-01-02'", vec![1]),
        ("WHERE CAST(day AS TIMESTAMP) > '2024-01-02 11:00:00'", vec![3]),
        ("WHERE CAST(id AS DECIMAL(10, 2)) / 4 = 0.25", vec![1]),
        ("ORDER BY amount", vec![2, 1, 3]),
        ("ORDER BY amount DESC", vec![3, 1, 2]),
        ("ORDER BY row_number() OVER (ORDER BY amount DESC)", vec![3, 1, 2]),
    ] {
        let expected: Value = ids.into_iter().map(|id| json!({ "id": id })).collect();
        for engine in KINDS.into_iter().chain(["datafusion"]) {
            let rows = shop.query(engine, &format!("SELECT id FROM t {clauses}")).json();
            assert_eq!(rows["q"], expected, "{engine}: {clauses}");
        }
    }
    for engine in KINDS.into_iter().chain(["datafusion"]) {
        let url = format!("db://{engine}/gaps");
        if engine != "datafusion" {
            shop.save("k,n\n1,5\n", &url, "key=k").ok();
            shop.save("k,n\n2,\n", &url, "key=k").ok();
            assert_eq!(shop.rows(&url), "k,n 1,5 2,", "{engine}");
        }
        if engine == "datafusion" {
            fs::write(shop.folder.path().join("gaps.csv"), "id,e\n1,\n").unwrap();
            let text = "text=SELECT sum(e) AS s, avg(e) AS a, max(date_trunc('day', e)) AS d, max(extract(year FROM e)) AS y FROM t";
            let mut run = command_in(
                &shop.folder,
                &environment(shop.server.port),
                "run q --from t=gaps.csv --format json --input",
            );
            assert_eq!(
                outcome(run.arg(text)).json()["q"],
                json!([{ "s": null, "a": null, "d": null, "y": null }])
            );
        }
        if engine != "duckdb" {
            assert_has(shop.query(engine, "SELECT 1 / (id - 1) AS x FROM t").failure(), &["by zero"]);
        }
    }
    assert_has(shop.save("x\n1.5\nNaN\n", "db://sqlite/x", "").failure(), &["`x` has NaN"]);
}
