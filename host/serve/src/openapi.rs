//! The OpenAPI 3.1 document of a service.

use serde_json::{Map, Value as Json, json};
use wadi::Type;

use crate::body::{ARROW, JSON};
use crate::service::{Port, Service};

/// Any value may be null. Recursion is bounded by the nesting that a descriptor may have.
fn schema(ty: &Type) -> Json {
    let text = |format: &str| json!({ "type": ["string", "null"], "format": format });
    match ty {
        Type::Bool => json!({ "type": ["boolean", "null"] }),
        Type::F32 | Type::F64 => json!({ "anyOf": [{ "type": ["number", "null"] }, { "enum": ["NaN", "Infinity", "-Infinity"] }] }),
        Type::Decimal(_) | Type::Duration => json!({ "type": ["number", "string", "null"] }),
        Type::String | Type::Bytes | Type::DateTime => json!({ "type": ["string", "null"] }),
        Type::Date => text("date"),
        Type::Timestamp => text("date-time"),
        Type::List(item) => json!({ "type": ["array", "null"], "items": schema(item) }),
        Type::Record(fields) => {
            let properties: Map<_, _> = fields.iter().map(|field| (field.name.clone(), schema(&field.ty))).collect();
            json!({ "type": ["object", "null"], "properties": properties })
        }
        other => other.integer_range().map_or(json!({}), |(least, most)| {
            json!({ "type": ["integer", "null"], "minimum": least as i64, "maximum": most as u64 })
        }),
    }
}

pub(crate) fn document(service: &Service, needs_token: bool) -> Json {
    let row = |ports: &[Port]| {
        let property = |Port { id, name, ty, .. }: &Port| {
            let (mut schema, doc) = (schema(ty), &service.driver.graph().nodes()[*id].doc);
            schema["description"] = format!("{doc} ({ty})").trim_start().into();
            (name.clone(), schema)
        };
        let (properties, required): (Map<_, _>, Json) =
            (ports.iter().map(property).collect(), ports.iter().map(|port| port.name.as_str()).collect());
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let named = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
    let rows = |name: &str| json!({ JSON: { "schema": { "oneOf": [named(name), { "type": "array", "items": named(name) }] } }, ARROW: {} });
    let mut responses =
        json!({ "200": { "description": "The outputs of each row.", "content": rows("Outputs") } });
    for (status, description) in [
        ("400", "The body does not fit the inputs."),
        ("401", "The token is missing or wrong."),
        ("413", "The body has too many bytes or rows."),
        ("415", "The body is neither JSON nor Arrow."),
        ("422", "A node or a check failed on these rows."),
        ("503", "Too many requests are waiting."),
        ("504", "The deadline has passed."),
    ] {
        responses[status] =
            json!({ "description": description, "content": { JSON: { "schema": named("Error") } } });
    }
    let plain = |summary: &str| json!({ "get": { "summary": summary, "responses": { "200": { "description": summary } } } });
    let mut document = json!({
        "openapi": "3.1.0",
        "info": { "title": "Wadi", "version": env!("CARGO_PKG_VERSION") },
        "paths": {
            "/run": { "post": {
                "operationId": "run",
                "summary": "Computes the outputs for one row, or for several.",
                "requestBody": { "required": true, "content": rows("Inputs") },
                "responses": responses,
            } },
            "/health": plain("Says that the server is up."),
            "/metrics": plain("Counts and times, in Prometheus's text format."),
        },
        "components": { "schemas": {
            "Inputs": row(&service.inputs),
            "Outputs": row(&service.outputs),
            "Error": { "type": "object", "properties": { "error": { "type": "string" } }, "required": ["error"] },
        } },
    });
    if needs_token {
        document["components"]["securitySchemes"] =
            json!({ "token": { "type": "http", "scheme": "bearer" } });
        document["security"] = json!([{ "token": [] }]);
        document["paths"]["/health"]["get"]["security"] = json!([]);
    }
    document
}
