//! A real registry with authentication, beside oras and cosign.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use wadi_tests::servers::{ACCOUNT, SECRET, Server, installed};
use wadi_tests::{assert_has, component, repository};

use super::User;
use crate::{Outcome, outcome, wadi};

impl User {
    fn signed_in(host: &str, files: &[(&str, &[u8])]) -> Self {
        let user = Self::new(files);
        user.tool("oras", &format!("login --plain-http {host} -u {ACCOUNT} -p {SECRET}")).ok();
        user
    }

    fn tool(&self, name: &str, arguments: &str) -> Outcome {
        let mut command = Command::new(installed("bin").join(name));
        command.args(arguments.split_whitespace()).current_dir(&self.folder).envs(self.environment.clone());
        outcome(command.env("NO_PROXY", "127.0.0.1"))
    }
}

fn registry() -> (Server, String) {
    let server = Server::registry();
    let host = format!("127.0.0.1:{}", server.port);
    (server, host)
}

#[test]
fn three_teams_publish_and_a_fourth_with_no_toolchain_finds_locks_and_runs() {
    let ((server, host), example) = (registry(), repository().join("examples/absenteeism"));
    let data = fs::read(example.join("data/absenteeism.csv")).unwrap();
    let project = User::signed_in(&host, &[("data/absenteeism.csv", &data)]);
    let mut trust = String::from("[trust]\n");
    let modules =
        [("data", "csv_loader"), ("data", "parquet_loader"), ("people", "features"), ("science", "models")];
    for team in modules.chunk_by(|a, b| a.0 == b.0) {
        let (user, name) = (User::signed_in(&host, &[]), team[0].0);
        user.wadi("hub keygen team").ok();
        project.write(&format!("{name}.pub"), user.read("team.pub"));
        trust += &format!("'oci://{host}/{name}' = '{name}.pub'\n");
        for (_, module) in team {
            user.write("m.wasm", component(&format!("examples/absenteeism/modules/{module}")));
            user.wadi(&format!("publish m.wasm oci://{host}/{name}/{module}:1.0.0 --key team.key --owner {name} --license MIT")).ok();
        }
    }
    let settings = fs::read_to_string(example.join("wadi.toml")).unwrap();
    let settings = &settings[settings.find("[config]").unwrap()..settings.find("[styles]").unwrap()];
    project.write("wadi.toml", format!("# Ours.\nhubs = 'oci://{host}'\n{trust}{settings}"));

    assert_eq!(project.found("").len(), 4);
    assert_eq!(project.found("--provides raw_data_set"), ["data/csv_loader", "data/parquet_loader"]);
    assert_eq!(project.found("--team people"), ["people/features"]);
    assert_eq!(project.found("--tag model"), ["science/models"]);
    assert_eq!(project.found("PARQUET absence"), ["data/parquet_loader"]);
    let largest = fs::read_dir(project.path("cache/hub"))
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap().len())
        .max();
    assert!(largest < Some(50_000) && !project.path("cache/compiled").exists(), "a search took a component");

    assert_has(project.wadi("add data/csv_loader --slot loader").stderr, &["at 1.0.0", "it needs read"]);
    project.wadi("add people/features:^1").ok();
    project.wadi(&format!("add oci://{host}/science/models")).ok();
    assert_has(
        project.read("wadi.toml"),
        &["# Ours.", &format!("loader = \"oci://{host}/data/csv_loader:^1.0.0\"")],
    );
    assert_eq!(project.read("wadi.lock").matches("sha256:").count(), 3);
    assert_eq!(project.found("--fits loader"), ["data/csv_loader", "data/parquet_loader"]);

    let run = "run feature_set seasonal_model linear_model --format json --no-cache";
    let expected = wadi(&example, run).json();
    assert_eq!(project.wadi(run).json(), expected);
    project.forget_downloads();
    assert_has(project.wadi(&format!("{run} --offline")).failure(), &["this is offline"]);
    assert_eq!(project.wadi(&format!("{run} --locked")).json(), expected);
    drop(server);
    assert_eq!(project.wadi(&format!("{run} --locked --offline")).json(), expected);
    assert_eq!(project.wadi(run).json(), expected);
}

#[test]
fn oras_and_cosign_read_what_wadi_pushes_and_wadi_runs_what_oras_pushes() {
    let ((_server, host), module) = (registry(), component("examples/marketing/modules/features"));
    let user = User::signed_in(&host, &[("m.wasm", &module)]);
    for key in ["ours", "other"] {
        user.wadi(&format!("hub keygen {key}")).ok();
    }
    user.wadi(&format!("publish m.wasm oci://{host}/growth/spend:1.0.0 --key ours.key")).ok();
    user.tool("oras", &format!("pull --plain-http {host}/growth/spend:1.0.0 -o pulled")).ok();
    assert!(fs::read(user.path("pulled/spend.wasm")).unwrap() == module);
    let manifest =
        user.tool("oras", &format!("manifest fetch --plain-http {host}/growth/spend:1.0.0")).json();
    assert_eq!(
        [&manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]],
        ["application/vnd.wasm.config.v0+json", "application/wasm"]
    );

    let verify = |key: &str| {
        let flags = "--insecure-ignore-tlog --allow-http-registry --new-bundle-format=false";
        user.tool("cosign", &format!("verify {flags} --key {key}.pub {host}/growth/spend:1.0.0"))
    };
    assert_has(verify("ours").ok(), &["growth/spend"]);
    assert_has(verify("other").stderr, &["no matching signatures"]);

    user.tool("oras", &format!("push --plain-http {host}/outside/spend:latest m.wasm:application/wasm")).ok();
    let run = format!(
        "run spend_per_signup --input spend=9 --input signups=2 --module x=oci://{host}/outside/spend:latest"
    );
    assert_eq!(user.wadi(&run).ok(), "spend_per_signup = 4.5\n");

    // A folder of ours is a layout that oras reads.
    user.wadi("publish m.wasm oci+file://hub/growth/spend:1.0.0").ok();
    user.tool("oras", "pull --oci-layout hub/growth/spend:1.0.0 -o from-folder").ok();
    assert!(fs::read(user.path("from-folder/spend.wasm")).unwrap() == module);
}

#[test]
fn tampering_and_wrong_keys_are_refused() {
    let (server, host) = registry();
    let (user, module) = (User::signed_in(&host, &[]), format!("{host}/team/answer"));
    for key in ["ours", "other"] {
        user.wadi(&format!("hub keygen {key}")).ok();
    }
    let with_trust = |trust: &str, version: &str| {
        user.write("wadi.toml", format!("modules.m = 'oci://{module}:{version}'\n[trust]\n{trust}"))
    };
    let ours = format!("'oci://{host}/team' = 'ours.pub'");
    user.publish(1, &format!("oci://{module}:1.0.0 --key ours.key")).ok();
    user.publish(2, &format!("oci://{module}:2.0.0 --key other.key")).ok();
    user.publish(3, &format!("oci://{module}:3.0.0")).ok();
    user.tool("oras", &format!("tag --plain-http {module}:1.0.0 4.0.0")).ok();
    for (trust, version, cause) in [
        (ours.as_str(), "2.0.0", "none of its signatures is by a key that [trust] lists"),
        (&ours, "3.0.0", "it is not signed"),
        (&ours, "4.0.0", "it was published as team/answer:1.0.0"),
        (&ours.replace("/team", "/tea"), "1.0.0", "nothing under [trust] covers it"),
    ] {
        with_trust(trust, version);
        assert_has(user.wadi("run answer").failure(), &[cause]);
        assert!(!user.path("wadi.lock").exists());
    }

    with_trust(&ours, "^1");
    assert_eq!(user.answer(""), 1);
    let manifest = user.tool("oras", &format!("manifest fetch --plain-http {module}:1.0.0")).json();
    let hex = &manifest["layers"][0]["digest"].as_str().unwrap()["sha256:".len()..];
    let changed = "CREATE VIEW answer AS SELECT 9 AS n;";
    user.write(&format!("cache/hub/{hex}"), changed);
    assert_has(user.wadi("run answer --offline").failure(), &["this is offline"]);
    assert_eq!(user.answer(""), 1);
    // The store's signatures are judged by today's keys.
    with_trust(&ours.replace("ours", "other"), "^1");
    assert_has(user.wadi("run answer --offline").failure(), &["none of its signatures"]);

    with_trust(&ours, "^1");
    fs::write(
        server.folder.path().join(format!("docker/registry/v2/blobs/sha256/{hex:.2}/{hex}/data")),
        changed,
    )
    .unwrap();
    user.forget_downloads();
    assert_has(user.wadi("run answer").failure(), &["do not have that digest"]);

    user.tool("oras", &format!("tag --plain-http {module}:2.0.0 1.0.0")).ok();
    user.forget_downloads();
    assert_has(user.wadi("run answer").failure(), &["the tag 1.0.0 has moved since it was locked"]);
}

#[test]
fn credentials_come_from_dockers_config_or_its_helper() {
    let (_server, host) = registry();
    let (user, module) = (User::new(&[]), format!("oci://{host}/team/answer:1.0.0"));
    assert_has(user.publish(1, &module).failure(), &["wants credentials", "docker login"]);
    user.write("docker/config.json", json!({ "credHelpers": { &host: "tests" } }).to_string());
    let helper_gives = |secret: &str| {
        user.write(
            "bin/docker-credential-tests",
            format!("#!/bin/sh\nread -r host\necho '{}'", json!({ "Username": ACCOUNT, "Secret": secret })),
        );
        fs::set_permissions(user.path("bin/docker-credential-tests"), PermissionsExt::from_mode(0o700))
            .unwrap();
    };
    helper_gives(SECRET);
    user.publish(1, &module).ok();
    helper_gives("not-the-secret");
    for command in [
        format!("run answer --module m={module}"),
        format!("search --hub oci://{host}"),
        format!("hub yank {module}"),
    ] {
        let message = user.wadi(&command).failure();
        assert!(
            message.contains("refused the credentials") && !message.contains("not-the-secret"),
            "{message}"
        );
    }
}
