//! Requests for each row, against servers that the tests start.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value as Json, json};
use wadi::{Builder, Driver, ErrorKind, Grant, Limits, Request};
use wadi_tests::web::{Web, redirect, text};
use wadi_tests::{assert_has, cutting, json_of, json_with, nonzero, wired};

use super::stranger;

const KEY: &str = "Bearer a-secret-key";

fn allowed(builder: Builder, allow: String) -> Builder {
    builder.grant("stranger", Grant::Http { allow, headers: [("Authorization".into(), KEY.into())].into() })
}

fn body(driver: &Driver, url: String) -> wadi::Result<Json> {
    json_of(driver, "body", json!({ "url": url }))
}

#[test]
fn requests_overlap_up_to_the_limit_and_keep_their_rows() {
    let (under_way, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let web = Web::start(move |path, _| {
        seen.fetch_max(under_way.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(if path.ends_with('0') { 200 } else { 30 }));
        under_way.fetch_sub(1, SeqCst);
        text(200, path)
    });
    let driver =
        allowed(stranger(Limits { requests: 3, ..Limits::default() }), web.url.clone()).build().unwrap();
    let column =
        |start: &str| (0..30).map(|row| (row != 7).then(|| format!("{start}/{row}"))).collect::<Json>();
    let request =
        Request::default().input("url", column(&web.url)).cutting(cutting(5, 1)).threads(nonzero(4));
    assert_eq!(json_with(&driver, "body", request).unwrap(), column(""));
    assert_eq!((most.load(SeqCst), web.requests().len()), (3, 29));
}

#[test]
fn a_second_pass_sends_nothing_again() {
    let web = Web::start(|path, _| text(200, path));
    let nodes = r#"[nodes]
        fetched.extract.status = {}
        typical = { use = "mean", bind.a = "status" }
        sum = { use = "add", bind = { a = "status", b = "typical" } }"#;
    let driver = allowed(wired(&["stranger", "kit"], nodes), web.url.clone()).build().unwrap();
    assert_eq!(
        json_of(&driver, "sum", json!({ "url": vec![&web.url; 3] })).unwrap(),
        json!([400.0, 400.0, 400.0])
    );
    assert_eq!(web.requests().len(), 3);
}

#[test]
fn only_what_may_pass_is_tried_again() {
    let tries = AtomicUsize::new(0);
    let web = Web::start(move |path, _| match path {
        "/flaky" if tries.fetch_add(1, SeqCst) < 2 => text(503, ""),
        "/flaky" => text(200, "at last"),
        "/busy" => text(429, "slow down"),
        "/tomorrow" => (429, "retry-after: 86400\r\n".into(), Vec::new()),
        "/absent" => text(404, "accepted"),
        _ => text(400, "no such model"),
    });
    let driver = allowed(stranger(Limits::default()), web.url.clone()).build().unwrap();
    let url = |path: &str| format!("{}/{path}", web.url);
    assert_eq!(
        json_of(&driver, "body", json!({ "url": [url("flaky"), url("absent")] })).unwrap(),
        json!(["at last", "accepted"])
    );
    for (path, attempts, expected) in
        [("busy", 3, "after 3 attempts"), ("bad", 1, "no such model"), ("tomorrow", 1, "would wait too long")]
    {
        let error = json_of(&driver, "body", json!({ "url": [null, url(path)] })).unwrap_err();
        assert_has(error, &["node `fetched`", "at row 1", expected]);
        assert_eq!(web.requests().iter().filter(|head| head.contains(path)).count(), attempts);
    }
}

#[test]
fn nothing_is_sent_outside_the_grant() {
    wadi_tests::under_memory_cap(|| {
        let other = Web::start(|_, _| text(200, "a\n1\n"));
        let elsewhere = format!("{}/api/t.csv", other.url);
        let web = Web::start(move |path, _| match path {
            "/api/away.csv" => redirect(&elsewhere),
            "/api/up.csv" => redirect("/admin/t.csv"),
            "/api/near.csv" => redirect("/api/t.csv"),
            "/api/round" => redirect("/api/round"),
            _ => text(200, "a\n1\n"),
        });
        let (url, by_name) =
            (|path: &str| format!("{}{path}", web.url), other.url.replace("127.0.0.1", "localhost"));
        let grant =
            |builder, place: &str| allowed(builder, format!("GET {place}")).grant_read("stranger", place);
        let builder = || grant(grant(stranger(Limits::default()), &url("/api/")), &by_name);
        let driver = builder().build().unwrap();
        let scan = |driver: &Driver, url: &str| json_of(driver, "scanned", json!({ "url": url }));
        let port = web.url.trim_start_matches("http://");
        for (url, expected) in [
            (format!("{}/api/t.csv", other.url), "may not"),
            (url("/admin/t.csv"), "may not"),
            (url("/api-admin/t.csv"), "may not"),
            (url("/api/../admin/t.csv"), "may not"),
            (url("/api/%2e%2e/admin/t.csv"), "may not"),
            (url("/api/away.csv"), "redirected"),
            (url("/api/up.csv"), "redirected"),
            (format!("{by_name}/t.csv"), "not a public address"),
        ] {
            for error in [body(&driver, url.clone()).unwrap_err(), scan(&driver, &url).unwrap_err()] {
                assert!(
                    error.kind() == ErrorKind::Denied && error.to_string().contains(expected),
                    "{url}: {error}"
                );
            }
        }
        for inputs in [
            json!({ "url": url("/api/..%2Fadmin") }),
            json!({ "url": other.url.replace("://", &format!("://{port}@")) }),
            json!({ "url": url("/api/t.csv"), "method": "DELETE" }),
            json!({ "url": url("/api/t.csv"), "header": "Host" }),
            json!({ "url": url("/api/t.csv"), "header": "X-HTTP-Method-Override" }),
        ] {
            assert_eq!(
                json_of(&driver, "body", inputs.clone()).unwrap_err().kind(),
                ErrorKind::Denied,
                "{inputs}"
            );
        }
        assert_has(body(&driver, url("/api/round")).unwrap_err(), &["more than 5 times"]);
        assert!(
            other.requests().is_empty()
                && web.requests().iter().all(|head| !head.contains("admin") && !head.contains("DELETE"))
        );

        assert_eq!(body(&driver, url("/api/near.csv")).unwrap(), json!("a\n1\n"));
        assert_eq!(scan(&driver, &url("/api/near.csv")).unwrap(), json!([{ "a": 1 }]));
        let private = builder().grant("stranger", Grant::PrivateNetwork).build().unwrap();
        assert_eq!(body(&private, by_name).unwrap(), json!("a\n1\n"));
        let ungranted = stranger(Limits::default())
            .build()
            .unwrap()
            .check(&Request::new(["body"]).input("url", url("/")))
            .map(drop);
        assert_has(ungranted.unwrap_err(), &["to `http` under [grants.stranger]"]);
    });
}

#[test]
fn a_secret_goes_only_where_its_grant_does_and_never_comes_back() {
    wadi_tests::under_memory_cap(|| {
        let other = Web::start(|_, head| text(200, head));
        let elsewhere = other.url.clone();
        let web = Web::start(move |path, head| match path {
            "/away" => redirect(&elsewhere),
            "/quoting" => redirect("http://127.0.0.1:1/a-secret-key"),
            _ => text(if path == "/refuse" { 401 } else { 200 }, head),
        });
        let open = Grant::Http { allow: other.url.clone(), headers: Default::default() };
        let driver =
            allowed(stranger(Limits::default()), web.url.clone()).grant("stranger", open).build().unwrap();
        assert_has(
            body(&driver, format!("{}/quoting", web.url)).unwrap_err(),
            &["may not GET http://127.0.0.1:1/***"],
        );
        let overriding =
            json_of(&driver, "body", json!({ "url": web.url, "header": "authorization" })).unwrap();
        let refusal = body(&driver, format!("{}/refuse", web.url)).unwrap_err();
        let redirected = body(&driver, format!("{}/away", web.url)).unwrap();
        assert!(
            web.requests()
                .iter()
                .all(|head| head.matches("authorization").count() == 1 && head.contains(KEY))
        );
        assert_has(&overriding, &["***"]);
        assert!(!format!("{overriding} {refusal} {redirected} {:?}", other.requests()).contains("secret"));
    });
}

#[test]
fn text_in_a_query_stays_text() {
    let web = Web::start(|path, _| text(200, path));
    let driver = allowed(stranger(Limits::default()), web.url.clone()).build().unwrap();
    let found = json_of(&driver, "searched", json!({ "url": web.url, "words": "a&b=c #é" })).unwrap();
    assert_eq!(found, json!({ "status": 200, "body": "/?q=a%26b%3Dc+%23%C3%A9" }));
    let error = json_of(&driver, "body", json!({ "url": web.url, "header": "a: b\r\nc" })).unwrap_err();
    assert_has(error, &["a character that none may have"]);
}

#[test]
fn a_server_cannot_flood_or_stall_the_host() {
    wadi_tests::under_memory_cap(|| {
        let web = Web::start(|path, _| {
            std::thread::sleep(Duration::from_secs(if path == "/stall" { 60 } else { 0 }));
            text(
                200,
                vec![if path == "/binary" { 0xff } else { b'a' }; if path == "/large" { 2000 } else { 900 }],
            )
        });
        let limits =
            Limits { reply: 1000, output: 50_000, timeout: Duration::from_secs(1), ..Limits::default() };
        let driver = allowed(stranger(limits), web.url.clone()).build().unwrap();
        for (path, rows, expected) in [
            ("large", 1, "`reply`"),
            ("small", 100, "`output`"),
            ("stall", 1, "took too long"),
            ("binary", 1, "not UTF-8"),
        ] {
            let urls = vec![format!("{}/{path}", web.url); rows];
            assert_has(json_of(&driver, "fetched", json!({ "url": urls })).unwrap_err(), &[expected]);
            assert_eq!(body(&driver, web.url.clone()).unwrap(), json!("a".repeat(900)));
        }
    });
}
