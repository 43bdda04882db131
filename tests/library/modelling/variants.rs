use serde_json::json;
use wadi::{Literal, Request};
use wadi_tests::{assert_has, json_of, json_with, wired};

use super::{configured, modelling};

#[test]
fn config_chooses_a_variant_and_its_dependencies() {
    let price = |config, inputs| json_of(&modelling(config), "price", inputs).unwrap();
    let both = || json!({ "base": 10, "demand": 3 });
    assert_eq!(price(json!({ "pricing": "flat" }), json!({ "base": 10 })), 10.0);
    assert_eq!(price(json!({ "pricing": "peak" }), both()), 30.0);
    assert_eq!(price(json!({ "pricing": "surge", "region": "us" }), both()), 30.0);
    assert_eq!(price(json!({ "pricing": "surge", "region": "eu", "tier": 2 }), both()), 20.0);
}

#[test]
fn no_match_lists_the_variants_and_never_falls_back() {
    let driver = modelling(json!({ "pricing": "peak", "region": "eu", "tier": 1.0 }));
    // `bill` has a default for `price`, and the caller offers a value too.
    for inputs in [json!({}), json!({ "price": 5 })] {
        assert_has(
            json_of(&driver, "bill", inputs).unwrap_err(),
            &[
                "no variant of `price` matches the config",
                "needs pricing = \"flat\", but pricing is \"peak\"",
                "needs region not in [\"eu\",\"uk\"], but region is \"eu\"",
                "needs tier != 1, but tier is 1.0",
            ],
        );
    }
    assert_has(json_of(&modelling(json!({})), "price", json!({})).unwrap_err(), &["pricing is not set"]);
    // It is no error while it is not needed.
    assert_eq!(json_with(&driver, "bill", Request::default().override_node("price", 5.0)).unwrap(), 6.0);
}

const SUMS: &str = r#"
    nodes.y__sum = { use = "add", when.version = "2" }
    nodes.y__ratio = { use = "divide", unless.version = ["2", "3"] }
    nodes.y__again = { use = "add", when.again = true }
"#;

#[test]
fn two_matches_are_an_error() {
    let driver = configured(&["kit"], SUMS, json!({ "again": true }));
    assert_has(driver.graph().validate().unwrap_err(), &["two variants of `y` match the config"]);
}

#[test]
fn a_flag_matches_text_and_a_misspelt_key_is_caught() {
    let run = |key: &str| {
        let driver = wired(&["kit"], SUMS).config(key, Literal::Text("2".into())).build().unwrap();
        json_of(&driver, "y", json!({ "a": 6, "b": 3 }))
    };
    assert_eq!(run("version").unwrap(), 9.0);
    assert_eq!(run("other").unwrap(), 2.0);
    assert_has(run("verison").unwrap_err(), &["config key `verison`", "did you mean `version`?"]);
}

#[test]
fn what_an_unmatched_variant_would_extract_is_not_an_input() {
    let toml = r#"nodes.staff__a = { use = "scan", when.source = "a", extract = ["height"] }"#;
    let driver = configured(&["tables"], toml, json!({}));
    assert_has(
        json_of(&driver, "height", json!({})).unwrap_err(),
        &["no variant of `height`", "source is not set"],
    );
}
