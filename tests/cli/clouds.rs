//! Buckets, against MinIO and Azurite. Google's client talks to MinIO, which tests no sign-in of Google's.

use std::fs;
use std::sync::atomic::Ordering;

use serde_json::json;
use wadi_tests::proxy::{Cut, proxy};
use wadi_tests::servers::{ACCOUNT, Environment, SECRET, Server, credentials};
use wadi_tests::web::{Web, text};
use wadi_tests::{assert_has, public_data, repository};

use crate::absenteeism::{OUTPUTS, assert_expected};
use crate::{COPIER, folder_with, wadi_in};

fn each_cloud(test: impl Fn(&str, &Server)) {
    test("s3", &Server::minio("private"));
    test("gs", &Server::minio("public"));
    test("az", &Server::azurite());
}

/// `id`, `day` and eight columns that do not compress.
pub fn numbers(rows: u64) -> String {
    let noise = |row: u64| {
        (1..9).map(move |column| {
            format!(",{}", (row * 8 + column).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) >> 2)
        })
    };
    let lines = (0..rows).map(|row| format!("{row},{}{}\n", row * 4 / rows, noise(row).collect::<String>()));
    "id,day,a,b,c,d,e,f,g,h\n".to_owned() + &lines.collect::<String>()
}

#[test]
fn one_features_component_gives_the_same_results_from_every_cloud() {
    let Some(data) = public_data("absenteeism.csv") else { return };
    let manifest = fs::read_to_string(repository().join("examples/clouds/wadi.toml")).unwrap();
    let manifest = manifest.replace("../../plugins", repository().join("plugins").to_str().unwrap());
    let manifest =
        manifest.replace("../absenteeism/modules/features", "features.wasm").replace("../absenteeism/", "");
    let features = wadi_tests::component("examples/absenteeism/modules/features");
    let project = folder_with(&[
        ("wadi.toml", manifest.as_bytes()),
        ("features.wasm", &features),
        ("data/absenteeism.csv", &fs::read(data).unwrap()),
        ("copier/wadi.toml", COPIER),
    ]);
    let results = |profile: &str, environment: &Environment| {
        let mut results =
            wadi_in(&project, environment, &format!("run {OUTPUTS} saved --format json {profile}")).json();
        assert_expected(&results);
        let location = results["saved"].as_object_mut().unwrap().remove("location").unwrap();
        let saved = wadi_in(
            &project,
            environment,
            &format!("run feature_set --from feature_set={} --format json", location.as_str().unwrap()),
        )
        .json();
        assert_eq!(saved["feature_set"], results["feature_set"]);
        let plan = wadi_in(&project, environment, &format!("check --format json {profile}")).json();
        (results, plan["modules"]["features"].clone())
    };
    let local = results("", &Vec::new());
    assert_eq!(local.0["saved"]["rows"], 740);

    each_cloud(|scheme, server| {
        let environment = credentials(scheme, server.port, SECRET);
        let copy = format!(
            "run -C copier --from t=../data/absenteeism.csv --to t={scheme}://people/absenteeism.csv"
        );
        wadi_in(
            &project,
            &environment,
            &format!("{copy} --read-option format=bin --write-option format=bin"),
        )
        .ok();
        let profile = [("s3", "aws"), ("gs", "gcp"), ("az", "azure")]
            .into_iter()
            .find(|(own, _)| *own == scheme)
            .unwrap()
            .1;
        assert_eq!(results(&format!("--profile {profile}"), &environment), local, "{scheme}");
    });

    // Another cloud's module under this one's grants, and a module with other nodes.
    let gcp = repository().join("plugins/gcp");
    let ungranted = wadi_in(
        &project,
        &Vec::new(),
        &format!("check --module storage={} --config bucket=people", gcp.display()),
    );
    assert_has(
        ungranted.failure(),
        &["may not read gs://people/absenteeism.csv", "may not write gs://people/features.parquet"],
    );
    let other = wadi_in(&project, &Vec::new(), "check --module storage=features.wasm");
    assert_has(other.failure(), &["no function is named `storage.load`"]);
}

#[test]
fn partitions_and_globs_work_in_every_cloud() {
    let project = folder_with(&[
        ("wadi.toml", COPIER),
        ("old.csv", b"k,n\na b,1\nc/d,2\na b,3\n"),
        ("new.csv", b"k,n\nc/d,4\n"),
        ("ab.csv", b"n\n1\n3\n"),
        ("cd.csv", b"n\n4\n"),
        ("none.txt", b""),
    ]);
    each_cloud(|scheme, server| {
        let run = |arguments: &str| wadi_in(&project, &credentials(scheme, server.port, SECRET), arguments);
        if scheme == "gs" {
            // Replacing partitions copies objects, and MinIO does not know Google's request for that.
            run("run --from t=ab.csv --to t=gs://people/t/k=a%20b/data.parquet").ok();
            run("run --from t=cd.csv --to t=gs://people/t/k=c%2Fd/data.parquet").ok();
        } else {
            for file in ["old", "new", "new"] {
                run(&format!(
                    "run --from t={file}.csv --to t={scheme}://people/t/ --write-option partition_by=k"
                ))
                .ok();
            }
        }
        for place in ["t", "t/", "t/*/*.parquet", "**/data.*"] {
            let rows = run(&format!("run t --from t={scheme}://people/{place} --format csv")).ok();
            assert_eq!(rows, "n,k\n1,a b\n3,a b\n4,c/d\n", "{scheme} {place}");
        }
        assert_has(run(&format!("run t --from t={scheme}://people/t/*.csv")).failure(), &["no file matches"]);
        assert_has(
            run(&format!("run t --from t={scheme}://people/none.csv")).failure(),
            &["no such file", "people/none.csv"],
        );

        if scheme == "az" {
            // As a console marks a folder. MinIO would hide the files under such an object.
            run("run --from t=cd.csv --to t=az://people/marked/k=1.5/data.parquet").ok();
            run("run --from t=none.txt --to t=az://people/marked/k=1.5 --write-option format=txt").ok();
            assert_eq!(run("run t --from t=az://people/marked/ --format csv").ok(), "n,k\n4,1.5\n");
        }

        // One object of several parts, which is read in several ranges.
        fs::write(project.path().join("large.csv"), numbers(120_000)).unwrap();
        run(&format!("run --from t=large.csv --to t={scheme}://people/large.csv")).ok();
        assert!(
            run(&format!("run t --from t={scheme}://people/large.csv --format csv")).ok() == numbers(120_000)
        );
    });
}

#[test]
fn only_the_columns_and_row_groups_that_are_needed_are_fetched() {
    let (server, project) = (
        Server::minio("public"),
        folder_with(&[("wadi.toml", COPIER), ("t.csv", numbers(200_000).as_bytes())]),
    );
    let environment = credentials("s3", server.port, SECRET);
    wadi_in(&project, &environment, "run --from t=t.csv --to t=s3://people/t.parquet").ok();
    let fetched = |arguments: &str| {
        let (port, traffic) = proxy(server.port, Cut::Never);
        let url = format!("--from http://127.0.0.1:{port}/people/t.parquet");
        let rows = wadi_in(&project, &environment, &format!("run {arguments} {url} --format csv"))
            .ok()
            .lines()
            .count()
            - 1;
        (rows, traffic.reply_bytes.load(Ordering::SeqCst))
    };
    let (all, one_column, one_group) =
        (fetched("id a b c d e f g h"), fetched("a"), fetched("id a b c d e f g h --where id<10"));
    assert_eq!([all.0, one_column.0, one_group.0], [200_000, 200_000, 10]);
    assert!(one_column.1 * 6 < all.1 && one_group.1 * 6 < all.1, "{all:?} {one_column:?} {one_group:?}");
}

#[test]
fn wrong_credentials_are_named_and_not_printed() {
    const WRONG: &str = "d3Jvbmctc2VjcmV0";
    let project = folder_with(&[("wadi.toml", COPIER), ("t.csv", b"n\n1\n")]);
    for (scheme, server) in
        [("s3", Server::minio("private")), ("gs", Server::minio("private")), ("az", Server::azurite())]
    {
        let run = |arguments: String| {
            wadi_in(&project, &credentials(scheme, server.port, WRONG), &arguments).failure()
        };
        let url = format!("{scheme}://people/t.csv");
        let writes = format!("run --from t=t.csv --to t=local.csv --to t={url}");
        for said in [
            run(format!("run t --from t={url}")),
            run(format!("run t --from t={scheme}://people/*.csv")),
            run(writes),
        ] {
            assert_has(&said, &["refused the credentials", "people/"]);
            assert!(!said.contains(WRONG) && !project.path().join("local.csv").exists(), "{said}");
        }
        let signed = run(format!("run t --from t=http://127.0.0.1:{}/people/t.csv?sig={WRONG}", server.port));
        assert!(signed.contains("people/t.csv") && !signed.contains(WRONG), "{signed}");
    }
}

#[test]
fn credentials_come_from_a_profile_or_from_wadi_toml() {
    let server = Server::minio("private");
    let profile = format!("[team]\naws_access_key_id = {ACCOUNT}\naws_secret_access_key = {SECRET}\n");
    let stores = format!(
        "nodes.t.input = 'table'\nstores.'s3://people' = {{ access_key_id = '{ACCOUNT}', secret_access_key = '${{HR_SECRET}}' }}"
    );
    let project = folder_with(&[
        ("wadi.toml", COPIER),
        ("t.csv", b"n\n1\n"),
        ("aws", profile.as_bytes()),
        ("other/wadi.toml", stores.as_bytes()),
    ]);
    let mut environment = credentials("s3", server.port, SECRET);
    environment.retain(|(name, _)| !name.contains("KEY"));
    let with = |more: &[(&'static str, &str)]| {
        environment.iter().cloned().chain(more.iter().map(|&(name, value)| (name, value.into()))).collect()
    };

    let from_profile = with(&[("AWS_SHARED_CREDENTIALS_FILE", "aws"), ("AWS_PROFILE", "team")]);
    wadi_in(&project, &from_profile, "run --from t=t.csv --to t=s3://people/t.csv").ok();
    let read = "run -C other t --from t=s3://people/t.csv --format json";
    assert_eq!(wadi_in(&project, &with(&[("HR_SECRET", SECRET)]), read).json(), json!({"t": [{"n": 1}]}));
    assert_has(wadi_in(&project, &with(&[]), read).failure(), &["needs the environment variable HR_SECRET"]);
}

#[test]
fn a_server_that_goes_away_in_a_read_fails_the_run() {
    let manifest = [COPIER, b"\nstores.'s3://'.max_retries = 1"].concat();
    let project =
        folder_with(&[("wadi.toml", &manifest), ("t.csv", numbers(200_000).as_bytes()), ("out.csv", b"old")]);
    let server = Server::minio("private");
    for url in ["s3://people/t.csv", "s3://people/t.parquet"] {
        wadi_in(
            &project,
            &credentials("s3", server.port, SECRET),
            &format!("run --from t=t.csv --to t={url}"),
        )
        .ok();
        let (port, _) = proxy(server.port, Cut::AfterReplyBytes(6 << 20));
        let said = wadi_in(
            &project,
            &credentials("s3", port, SECRET),
            &format!("run --from t={url} --to t=out.csv"),
        )
        .failure();
        assert_has(&said, &[&format!("cannot read {url}"), "the request to the server failed"]);
        assert!(
            !said.contains(SECRET) && fs::read(project.path().join("out.csv")).unwrap() == b"old",
            "{said}"
        );
    }
}

#[test]
fn a_web_server_is_asked_for_the_path_as_written_and_may_stream_its_reply() {
    let chunked = |body: &str| (200, "transfer-encoding: chunked\r\netag: \"1\"\r\n".to_owned(), body.into());
    let web = Web::start(move |path, head| match path {
        "/refs%2Fmain/a%2Bb.csv?v=1" => chunked("2\r\nn\n\r\n2\r\n7\n\r\n0\r\n\r\n"),
        "/cut.csv" => chunked("4\r\nn\n7\n\r\n"),
        "/empty.txt" => text(if head.contains("range:") { 416 } else { 200 }, ""),
        _ => text(404, ""),
    });
    let project = folder_with(&[("wadi.toml", COPIER)]);
    let read = |path: &str| {
        wadi_in(&project, &Vec::new(), &format!("run t --format json --from t={}{path}", web.url))
    };
    assert_eq!(read("/refs%2Fmain/a%2Bb.csv?v=1").json(), json!({"t": [{"n": 7}]}));
    assert_eq!(read("/empty.txt").json(), json!({"t": []}));
    assert_has(read("/cut.csv").failure(), &["the request to the server failed"]);
}
