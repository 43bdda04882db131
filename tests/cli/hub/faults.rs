//! Registries that are busy, limited or wrong, which a real one cannot be made to be.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use wadi_tests::assert_has;
use wadi_tests::web::{Reply, Web, text};

use super::User;

/// Serves a published `team/answer:1.0.0` as a registry would, unless `fault` answers first.
fn registry(fault: impl Fn(&str, &str) -> Option<Reply> + Send + Sync + 'static) -> (User, String, Web) {
    let user = User::new(&[]);
    user.publish(7, "oci+file://hub/team/answer:1.0.0").ok();
    user.forget_downloads();
    let index: Value = serde_json::from_str(&user.read("hub/team/answer/index.json")).unwrap();
    let blobs = user.path("hub/team/answer/blobs/sha256");
    let web = Web::start(move |path, head| {
        let name = path.trim_end_matches('?').rsplit('/').next().unwrap();
        let blob = |digest: &str| fs::read(blobs.join(&digest["sha256:".len()..])).unwrap();
        fault(path, head).unwrap_or_else(|| match name {
            "" => text(200, "{}"),
            "list" => text(200, r#"{"tags": ["1.0.0"]}"#),
            "1.0.0" => text(200, blob(index["manifests"][0]["digest"].as_str().unwrap())),
            digest if digest.starts_with("sha256:") => text(200, blob(digest)),
            _ => text(404, ""),
        })
    });
    (user, web.url.replace("http", "oci"), web)
}

#[test]
fn a_busy_registry_is_asked_again() {
    let asked = AtomicUsize::new(0);
    let (user, hub, web) = registry(move |path, _| {
        let status = (path != "/v2/").then(|| [429, 503, 200][asked.fetch_add(1, Ordering::SeqCst) % 3])?;
        (status != 200).then(|| text(status, "later"))
    });
    assert_eq!(user.answer(&format!("--module m={hub}/team/answer:^1")), 7);
    assert_eq!(web.requests().iter().filter(|request| request.contains("/blobs/")).count(), 3);
}

#[test]
fn tokens_and_pages_are_followed() {
    let url = Arc::new(OnceLock::<String>::new());
    let (own, asked, greeted) = (url.clone(), AtomicUsize::new(0), AtomicUsize::new(0));
    let (user, hub, web) = registry(move |path, head| match path.split_once('?').unwrap_or((path, "")) {
        ("/v2/", _) if greeted.fetch_add(1, Ordering::SeqCst) == 0 => Some(text(503, "later")),
        ("/token", _) if asked.fetch_add(1, Ordering::SeqCst) == 0 => Some(text(503, "later")),
        ("/token", _) => Some(text(200, json!({ "token": "granted" }).to_string())),
        _ if !head.contains("Bearer granted") => Some((
            401,
            format!("www-authenticate: Bearer realm=\"{}/token\",service=\"tests\"\r\n", own.get()?),
            Vec::new(),
        )),
        ("/v2/team/answer/tags/list", "") => Some((
            200,
            "link: </v2/team/answer/tags/list?at=x>; rel=\"next\"\r\n".into(),
            br#"{"tags": null}"#.into(),
        )),
        ("/v2/team/answer/tags/list", "at=x") => Some(text(200, r#"{"tags": ["1.0.0"]}"#)),
        _ => None,
    });
    url.set(web.url).unwrap();
    assert_eq!(user.answer(&format!("--module m={hub}/team/answer:^1")), 7);
    assert_has(
        user.wadi(&format!("search --hub {hub}")).failure(),
        &["has no catalogue", "can still be added"],
    );
}

#[test]
fn what_is_too_large_or_cut_short_is_refused_and_not_kept() {
    let (user, hub, _web) =
        registry(|path, _| path.contains("/manifests/").then(|| text(200, vec![b' '; 5 << 20])));
    assert_has(
        user.wadi(&format!("run answer --module m={hub}/team/answer:^1")).failure(),
        &["more than 4 MiB"],
    );

    let (user, hub, web) = registry(|path, _| path.contains("/blobs/").then(|| text(200, "CREATE VIEW")));
    user.write(
        "wadi.toml",
        format!("modules.m = '{hub}/team/answer:^1'\nprofile.small.limits.m.size = '10B'"),
    );
    assert_has(user.wadi("run answer --profile small").failure(), &["the limit is 10"]);
    assert!(web.requests().iter().all(|request| !request.contains("/blobs/")));
    assert_has(user.wadi("run answer").failure(), &["do not have that digest"]);
    assert_eq!(fs::read_dir(user.path("cache/hub")).unwrap().count(), 1, "only the manifest");
}
