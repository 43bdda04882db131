//! What must hold of any bytes from a module. The property tests and the fuzz targets both run these.

use std::sync::Arc;

use serde_json::Value as Json;
use wadi_engine::ipc::{Expected, decode};
use wadi_graph::descriptor::{Descriptor, TypePart, read_type};
use wadi_graph::{Assembly, Graph, ModuleSpec, Part, Request, Role, Shape, Supplied, Type};

/// Whether it was accepted, in which case it is valid Arrow.
pub fn stream(bytes: &[u8]) -> bool {
    let Ok(batch) = decode(&bytes.into(), Expected::AnyTable) else { return false };
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    true
}

fn parts(ty: &Type) -> Option<Vec<TypePart>> {
    Some(match ty {
        Type::Any | Type::Table | Type::Window(_) => return None,
        Type::List(element) => [vec![TypePart::List], parts(element)?].concat(),
        Type::Record(fields) => {
            let names = TypePart::Record(fields.iter().map(|field| field.name.clone()).collect());
            [vec![vec![names]], fields.iter().map(|field| parts(&field.ty)).collect::<Option<_>>()?]
                .concat()
                .concat()
        }
        whole => vec![TypePart::Whole(whole.clone())],
    })
}

/// Reads each byte as a part of a type. One that is accepted has just those parts.
pub fn type_parts(bytes: &[u8]) -> bool {
    let part = |&byte: &u8| match byte % 4 {
        0 => TypePart::List,
        1 => TypePart::Record((0..byte / 64).map(|field| format!("f{}", field & byte >> 2)).collect()),
        2 => TypePart::Whole(Type::Decimal(byte / 4)),
        _ => TypePart::Whole(Type::F64),
    };
    read_type(bytes.iter().map(part)).map(|ty| assert_eq!(parts(&ty).unwrap().len(), bytes.len())).is_ok()
}

/// Reads a descriptor as the compile cache spells it, resolves it and plans each node. Gives how many plans
/// there were.
pub fn descriptor(json: &[u8]) -> Option<usize> {
    let Descriptor { functions } = serde_json::from_slice(json).ok()?;
    for function in &functions {
        let taken = function.parameters.iter().flat_map(|parameter| parameter.view.types());
        let returned =
            function.returns.columns().iter().map(|column| &column.ty).chain([function.returns.ty()]);
        let spelt = serde_json::to_value(function).unwrap();
        // Only a view can say `table`.
        if has_string(&spelt["returns"], "table")
            || spelt["parameters"]
                .as_array()?
                .iter()
                .any(|each| each["view"].is_object() && has_string(&each["view"], "table"))
        {
            return None;
        }
        for ty in taken.chain(returned).filter(|ty| **ty != Type::Table) {
            assert_eq!(read_type(parts(ty)?).ok()?, *ty);
        }
    }
    let module = ModuleSpec {
        slot: "m".into(),
        descriptor: Arc::new(Descriptor::read(functions).ok()?),
        ..ModuleSpec::default()
    };
    let graph = Graph::resolve(
        vec![module],
        &Assembly { slots: [("m".into(), Part::Module(0))].into(), ..Assembly::default() },
    );
    _ = graph.validate_functions();
    let supplied = graph.nodes().iter().filter(|node| node.is_input()).map(|node| Supplied {
        name: node.name.clone(),
        role: Role::Input,
        shape: match node.returns.ty() {
            Type::Table => Shape::Table { columns: Vec::new() },
            _ => Shape::Literal { array: node.name.len() % 3 > 0 },
        },
    });
    let request = Request { supplied: supplied.collect(), ..Request::default() };
    let plans = graph
        .nodes()
        .iter()
        .take(16)
        .map(|node| graph.plan(&Request { targets: vec![vec![node.name.clone()]], ..request.clone() }));
    Some(plans.filter(|planned| planned.plan.is_ok()).count())
}

fn has_string(json: &Json, wanted: &str) -> bool {
    match json {
        Json::String(text) => text == wanted,
        Json::Array(items) => items.iter().any(|item| has_string(item, wanted)),
        Json::Object(entries) => entries.values().any(|value| has_string(value, wanted)),
        _ => false,
    }
}
