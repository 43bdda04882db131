//! Versions, locks and catalogues, on hubs that need no server.

use std::fs;

use serde_json::json;
use wadi_tests::servers::{SECRET, Server, credentials};
use wadi_tests::{assert_has, repository};

use super::User;
use crate::building::new_project;
use crate::{folder_with, wadi};

const MODULE: &str = "oci+file://hub/team/answer";

#[test]
fn a_lock_holds_until_an_update_and_a_yank_spares_it() {
    let user = User::new(&[("wadi.toml", format!("modules.m = '{MODULE}:^1'").as_bytes())]);
    user.publish(1, &format!("{MODULE}:1.0.0")).ok();
    assert_has(user.wadi("run answer --locked").failure(), &["wadi.lock does not have it"]);
    assert_eq!(user.answer(""), 1);

    user.publish(1, &format!("{MODULE}:1.0.0")).ok();
    assert_has(user.publish(2, &format!("{MODULE}:1.0.0")).failure(), &["published already"]);
    for (answer, version) in [(2, "1.2.0"), (3, "1.10.0"), (4, "1.11.0-rc.1"), (5, "2.0.0")] {
        user.publish(answer, &format!("{MODULE}:{version}")).ok();
    }
    assert_has(user.wadi("update --dry-run").ok(), &["1.0.0 (sha256:", "-> 1.10.0"]);
    assert_eq!(user.answer("--locked"), 1);
    user.wadi("update m").ok();
    assert_eq!(user.answer("--locked"), 3);

    user.wadi(&format!("hub yank {MODULE}:1.10.0")).ok();
    user.forget_downloads();
    assert_eq!(user.answer("--locked"), 3);
    fs::remove_file(user.path("wadi.lock")).unwrap();
    assert_eq!(user.answer(""), 2);
    assert_has(user.wadi(&format!("add {MODULE}:1.10.0")).failure(), &["has been yanked"]);
    assert_has(user.wadi(&format!("add {MODULE}:^3")).failure(), &["no version fits ^3", "1.10.0 (yanked)"]);
    assert_eq!(user.read("wadi.toml"), format!("modules.m = '{MODULE}:^1'"));
}

#[test]
fn a_break_or_a_new_need_takes_a_major_version_and_an_update_grants_nothing() {
    let first = "def rate() -> int:\n    return 2\ndef spare() -> int:\n    return 0\n";
    let with_clock = format!("from wadi_sdk import needs\n@needs(clock=True)\n{first}");
    let manifest = format!("outputs = ['cost']\nmodules = {{ m = '{MODULE}:>=1', own = 'own.py' }}");
    let project = folder_with(&[
        ("wadi.toml", manifest.as_bytes()),
        ("own.py", b"def cost(rate: int) -> int:\n    return rate * 10"),
    ]);
    let publish = |source: &str, version: &str| {
        fs::write(project.path().join("m.py"), source).unwrap();
        wadi(&project, &format!("publish m.py {MODULE}:{version}"))
    };
    publish(first, "1.0.0").ok();
    assert_eq!(wadi(&project, "run").ok(), "cost = 20\n");
    for (source, cause) in [
        (first.replace("spare", "renamed"), "spare"),
        (first.replace("int:\n    return 0", "str:\n    return ''"), "spare"),
        (first.replace("spare()", "spare(more: int)"), "more"),
        (with_clock.clone(), "it now needs clock"),
    ] {
        assert_has(
            publish(&source, "1.1.0").failure(),
            &["would break those who use 1.0.0", cause, "publish it as 2.0.0"],
        );
    }
    publish(&format!("{first}def added() -> int:\n    return 1"), "1.1.0").ok();

    publish(&with_clock, "2.0.0").ok();
    assert_has(wadi(&project, "update").ok(), &["-> 2.0.0", "rate", "cost", "new need   clock"]);
    assert_eq!(fs::read_to_string(project.path().join("wadi.toml")).unwrap(), manifest);
    assert_has(wadi(&project, "run").failure(), &["clock = true"]);

    publish(&first.replace("rate", "price"), "3.0.0").ok();
    let refused = wadi(&project, "update");
    assert_has(refused.stderr, &["would break the project"]);
    assert_has(fs::read_to_string(project.path().join("wadi.lock")).unwrap(), &["2.0.0"]);
}

#[test]
fn a_lock_holds_only_what_is_asked_for() {
    let user = User::new(&[("wadi.toml", format!("modules.m = '{MODULE}:^1'").as_bytes())]);
    user.publish(1, &format!("{MODULE}:1.0.0")).ok();
    assert_eq!(user.answer(""), 1);
    let floating = format!("run answer --locked --module m={MODULE}:1.0.0");
    assert_has(user.wadi(&floating).failure(), &["wadi.lock does not have it"]);
    for file in ["wadi.toml", "wadi.lock"] {
        user.write(file, user.read(file).replace("^1", "^2"));
    }
    assert_has(user.wadi("run answer").failure(), &["a release for it that it does not ask for"]);
}

#[test]
fn an_inner_projects_lock_and_keys_hold() {
    let (user, module) =
        (User::new(&[("wadi.toml", b"modules.i = 'inner/wadi.toml'")]), MODULE.replace("//", "//../"));
    user.wadi("hub keygen team").ok();
    let indented = user.read("team.pub").replace('\n', "\r\n    ");
    user.write("inner/team.pub", format!("\u{feff}{indented}"));
    user.write(
        "inner/wadi.toml",
        format!("modules.m = '{module}:^1'\ntrust.'oci+file://../hub' = 'team.pub'"),
    );
    user.publish(1, &format!("{MODULE}:1.0.0 --key team.key")).ok();
    assert_eq!(user.answer("-C inner"), 1);
    user.publish(2, &format!("{MODULE}:1.1.0")).ok();
    assert_eq!(user.answer(""), 1);
    for unsigned in ["update".to_owned(), format!("diff -C inner {module}:1.0.0 {module}:1.1.0")] {
        assert_has(user.wadi(&unsigned).failure(), &["it is not signed"]);
    }
}

#[test]
fn a_folders_manifest_is_held_to_its_digest() {
    let user = User::new(&[("wadi.toml", format!("modules.m = '{MODULE}:^1'").as_bytes())]);
    user.publish(1, &format!("{MODULE}:1.0.0")).ok();
    user.forget_downloads();
    let index: serde_json::Value = serde_json::from_str(&user.read("hub/team/answer/index.json")).unwrap();
    let digest = index["manifests"][0]["digest"].as_str().unwrap();
    let manifest = format!("hub/team/answer/blobs/{}", digest.replace(':', "/"));
    user.write(&manifest, user.read(&manifest) + "\n");
    assert_has(user.wadi("run answer").failure(), &["the manifest of 1.0.0 does not match its digest"]);
}

#[test]
fn keygen_writes_nothing_if_only_the_public_key_exists() {
    let user = User::new(&[("team.pub", b"old")]);
    assert_has(user.wadi("hub keygen team").failure(), &["cannot write team.pub", "it exists"]);
    assert!(!user.path("team.key").exists());
    assert_eq!(user.read("team.pub"), "old");
}

#[test]
fn a_bucket_is_a_hub() {
    let (server, mut user) =
        (Server::minio("private"), User::new(&[("wadi.toml", b"hubs = 'oci+s3://people/hub'")]));
    user.environment.extend(credentials("s3", server.port, SECRET));
    user.publish(1, "oci+s3://people/hub/team/answer:1.0.0").ok();
    user.publish(2, "oci+s3://people/hub/team/answer:1.0.1").ok();
    user.forget_downloads();
    assert_eq!(user.found("answer"), ["team/answer"]);
    user.wadi("add team/answer").ok();
    assert_eq!(user.answer("--locked --offline"), 2);
}

#[test]
fn the_same_source_gives_the_same_release_in_any_folder() {
    let [first, second] = [new_project(), new_project()].map(|project| {
        wadi(&project, "publish modules/features oci+file://hub/team/spend:1.0.0").ok();
        let blobs = fs::read_dir(project.path().join("hub/team/spend/blobs/sha256")).unwrap();
        for blob in blobs.map(|blob| fs::read(blob.unwrap().path()).unwrap()) {
            for local in [project.path().to_str().unwrap(), &format!("{}/", std::env::var("HOME").unwrap())] {
                assert!(!String::from_utf8_lossy(&blob).contains(local), "it has {local}");
            }
        }
        fs::read_to_string(project.path().join("hub/team/spend/index.json")).unwrap()
    });
    assert_eq!(first, second);
}

#[test]
fn a_catalogue_keeps_authors_text_as_text() {
    let hostile = "</pre><script>alert(1)</script>";
    let source = format!("-- {hostile}\nCREATE VIEW answer AS SELECT 1 AS n;");
    let user = User::new(&[("a.sql", source.as_bytes()), ("README.md", hostile.as_bytes())]);
    let flags =
        format!("--readme README.md --owner {hostile} --license {hostile} --description \"{hostile}\x1b[2J");
    user.wadi(&format!("publish a.sql {MODULE}:1.0.0 {flags}")).ok();
    assert!(!user.wadi("search --hub oci+file://hub").ok().contains('\x1b'));
    user.wadi("hub site --hub oci+file://hub").ok();
    let (front, page) = (user.read("site/index.html"), user.read("site/modules/team/answer.html"));
    assert_has(&front, &["modules/team/answer.html", "&quot;&lt;/pre&gt;"]);
    assert_has(&page, &["wadi add", "team/answer:^1.0.0", "<svg", "&lt;script&gt;alert(1)"]);
    assert!(!(front + &page).contains("<script>"));
}

#[test]
fn wadis_own_modules_go_by_name() {
    let project = folder_with(&[("wadi.toml", b""), ("a.csv", b"n\n1\n")]);
    assert_has(wadi(&project, "add wadi:locall").failure(), &["no module `locall`", "local"]);
    wadi(&project, "add wadi:local").ok();
    assert_has(wadi(&project, "inspect local").ok(), &["read", "write"]);
}

#[test]
fn a_release_and_a_lock_of_version_1_open_whole() {
    let (fixture, user) = (repository().join("tests/formats/hub-1"), User::new(&[]));
    for name in ["wadi.toml", "wadi.lock", "team.pub"] {
        user.write(name, fs::read(fixture.join(name)).unwrap());
    }
    std::os::unix::fs::symlink(fixture.join("hub"), user.path("hub")).unwrap();
    assert_eq!(user.answer("--locked"), 42);
    let listing = &user.wadi("search --format json").json()[0];
    assert_eq!(
        [&listing["owners"], &listing["provides"]],
        [&json!(["team"]), &json!({ "answer": "The answer." })]
    );
}
