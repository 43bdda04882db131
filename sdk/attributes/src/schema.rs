//! The JSON schemas of the attributes that are read by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Binding, Bindings, Each, Extract, Extraction, OneOrMany, Transfer};

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}

macro_rules! schemas {
    ($($name:ident($generator:ident) $schema:tt)*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Binding(generator) {
        "description": "A node's name, a value, a list of these, or a table with one key.",
        "items": generator.subschema_for::<Binding>(),
        "properties": {
            "node": { "type": "string" },
            "value": true,
            "group": generator.subschema_for::<Bindings>(),
            "config": { "type": "string" },
        },
        "additionalProperties": false,
        "minProperties": 1,
        "maxProperties": 1,
    }
    Each(generator) {
        "description": "The nodes that one function makes, or the config key that holds them.",
        "type": "object",
        "properties": { "config": { "type": ["string", "object"] } },
        "additionalProperties": generator.subschema_for::<Bindings>(),
    }
    Extract(generator) {
        "description": "The columns or fields that are nodes too.",
        "type": ["boolean", "string", "array", "object"],
        "items": { "type": "string" },
        "additionalProperties": {
            "anyOf": [{ "const": true }, { "type": "string" }, generator.subschema_for::<Extraction>()],
        },
    }
    Transfer(generator) {
        "description": "A URL, or a table of it and its options.",
        "type": ["string", "object"],
        "properties": { "url": { "type": "string" }, "of": generator.subschema_for::<Binding>() },
        "required": ["url"],
    }
}
