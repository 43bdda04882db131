//! What a module says of itself.

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::graph::descriptor::Descriptor;
use wadi::{Builder, ErrorKind, ModuleSource};
use wadi_tests::{assert_has, load, redescribed, seeded, untrusted};

#[test]
fn any_parts_make_a_type_or_an_error() {
    assert!(untrusted::type_parts(&[0, 3]) && !untrusted::type_parts(&[[0; 100].as_slice(), &[3]].concat()));
    proptest!(seeded(20_000), |(bytes in prop::collection::vec(any::<u8>(), 0..8))| {
        untrusted::type_parts(&bytes);
    });
}

#[test]
fn functions_with_parts_of_others_are_planned_or_refused() {
    let functions = ["kit", "modelling", "tables", "outside", "stranger"]
        .map(|name| load(name).descriptor().functions.clone())
        .concat();
    let attributes =
        |text: &str| serde_json::from_str(text).unwrap_or(json!({ "version": 1, "required": {} }));
    let (pick, planned) = (|| prop::sample::select(functions.clone()), std::cell::Cell::new(0));
    proptest!(seeded(3_000), |(mixes in prop::collection::vec((pick(), pick(), 0..5), 1..4))| {
        let mix = |(mut function, other, part): (wadi::graph::descriptor::Function, wadi::graph::descriptor::Function, i32)| {
            match part {
                0 => function.returns = other.returns,
                1 => function.parameters.extend(other.parameters),
                2 => function.name = other.parameters.first().map_or(other.name, |first| first.name.clone()),
                3 => function.parameters.iter_mut().zip(other.parameters).for_each(|(own, other)| own.view = other.view),
                _ => {
                    let (mut own, other): (Json, Json) = (attributes(&function.attributes), attributes(&other.attributes));
                    own["required"].as_object_mut().unwrap().extend(other["required"].as_object().unwrap().clone());
                    function.attributes = own.to_string();
                }
            }
            function
        };
        let descriptor = Descriptor { functions: mixes.into_iter().map(mix).collect() };
        planned.set(planned.get() + untrusted::descriptor(&serde_json::to_vec(&descriptor).unwrap()).unwrap_or(0));
    });
    assert!(planned.get() > 1000, "{}", planned.get());
}

#[test]
fn a_small_descriptor_cannot_ask_for_a_vast_graph() {
    let mut function =
        load("kit").descriptor().functions.iter().find(|function| function.name == "add").unwrap().clone();
    let each: serde_json::Map<_, _> = (0..100_000).map(|number| (format!("n{number}"), json!({}))).collect();
    (function.doc, function.attributes) =
        ("x".repeat(1 << 20), json!({ "version": 1, "required": { "each": each } }).to_string());
    let module = ModuleSource::Loaded(redescribed(load("kit"), vec![function]));
    let error = Builder::new().module("m", module).build().unwrap().validate().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_has(error, &["more than 1 GiB"]);
}
