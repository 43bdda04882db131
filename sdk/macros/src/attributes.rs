//! Reads `#[node(...)]` into the JSON that a descriptor carries.

use serde_json::{Map, Value, json};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, Result, Token, Type, parenthesized, token};
use wadi_attributes::{Attributes, Binding, Each, PerRow};

use crate::constant::{Strings, constant};

pub struct NodeAttributes {
    pub document: String,
    /// Declared columns have Rust types, so they travel beside the document.
    pub columns: Vec<(String, Type)>,
}

/// A declaration has no `parameters` of its own, so only the host can check the names that it binds.
/// `implied` are the attributes that a function's types stand for.
pub fn parse(
    tokens: proc_macro2::TokenStream,
    parameters: Option<&[String]>,
    implied: Map<String, Value>,
) -> Result<NodeAttributes> {
    let (mut columns, mut keys, mut checks) = (Vec::new(), Vec::new(), Vec::new());
    let top_level = |input: ParseStream| {
        entries(input, |key, input| {
            let is_typed = (key == "schema" || key == "extract") && parameters.is_some();
            let value = if is_typed && input.peek(token::Paren) {
                typed_names(input, &mut columns)?
            } else {
                value(key, input, Strings::Text)?
            };
            if key == "schema" && is_typed {
                return Ok(None);
            }
            keys.push((key.clone(), alone(key, &value)?));
            if key == "check" {
                checks.push(value);
                return Ok(None);
            }
            Ok(Some(value))
        })
    };
    let mut required = top_level.parse2(tokens)?;
    if let Some(parameters) = parameters {
        check_names(keys, parameters)?;
    }
    required.extend((!checks.is_empty()).then(|| ("check".to_owned(), checks.into())));
    required.extend(implied);
    let document = if required.is_empty() { String::new() } else { Attributes::document(&required.into()) };
    Ok(NodeAttributes { document, columns })
}

/// Reads one attribute alone, so that an error points at it.
fn alone(key: &Ident, value: &Value) -> Result<Attributes> {
    serde_json::from_value(json!({ key.unraw().to_string(): value }))
        .map_err(|error| Error::new(key.span(), error.to_string().replace("field", "attribute")))
}

/// What an attribute speaks of must be a parameter, or a name that another attribute reads.
fn check_names(mut keys: Vec<(Ident, Attributes)>, parameters: &[String]) -> Result<()> {
    let mut known = parameters.to_vec();
    for (_, attributes) in &mut keys {
        let mut bound: Vec<_> = attributes.bind.values().cloned().collect();
        for binding in attributes.reads().chain(&mut bound) {
            binding.for_each_leaf(&mut |leaf| {
                known.extend(matches!(leaf, Binding::Node(_)).then(|| leaf.to_string()))
            });
        }
    }
    for (key, attributes) in &keys {
        if attributes.bodies() > 0 {
            return Err(Error::new(
                key.span(),
                format!("`{key}` takes the place of a function; use `declare!`"),
            ));
        }
        let mut named: Vec<_> = attributes.default.keys().chain(attributes.bind.keys()).collect();
        named.extend(attributes.collect.iter().chain(attributes.columns.keys()));
        if let PerRow::Of(parameter) = &attributes.per_row {
            named.push(parameter);
        }
        if let Some(Each::Nodes(nodes)) = &attributes.each {
            named.extend(nodes.values().flat_map(|bindings| bindings.keys()));
        }
        if let Some(name) = named.into_iter().find(|name| !known.contains(name)) {
            return Err(Error::new(key.span(), format!("this function has no parameter `{name}`")));
        }
    }
    Ok(())
}

fn entries(
    input: ParseStream,
    mut read: impl FnMut(&Ident, ParseStream) -> Result<Option<Value>>,
) -> Result<Map<String, Value>> {
    let mut entries = Map::new();
    while !input.is_empty() {
        let key = Ident::parse_any(input)?;
        if let Some(value) = read(&key, input)?
            && entries.insert(key.unraw().to_string(), value).is_some()
        {
            return Err(Error::new(key.span(), format!("`{key}` is given twice")));
        }
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(entries)
}

/// What follows a key: `(entries)`, `= constant`, or nothing, which means true.
fn value(key: &Ident, input: ParseStream, outer: Strings) -> Result<Value> {
    let is_list = input.peek(token::Paren);
    let binds = (is_list && (key == "bind" || key == "each")) || key == "alias" || key == "assemble";
    let strings = if binds { Strings::Values } else { outer };
    if is_list {
        let inner;
        parenthesized!(inner in input);
        return Ok(entries(&inner, |key, input| value(key, input, strings).map(Some))?.into());
    }
    match input.parse::<Option<Token![=]>>()? {
        Some(_) => constant(&input.parse()?, strings),
        None => Ok(true.into()),
    }
}

/// `(name(from = other, fill = 0): Type, ...)`. A record's fields need no types.
fn typed_names(input: ParseStream, columns: &mut Vec<(String, Type)>) -> Result<Value> {
    let inner;
    parenthesized!(inner in input);
    let names = entries(&inner, |name, input| {
        let options = value(name, input, Strings::Text)?;
        let column = options["from"].as_str().map_or_else(|| name.unraw().to_string(), str::to_owned);
        if input.parse::<Option<Token![:]>>()?.is_some() {
            let ty = input.parse()?;
            columns.extend(columns.iter().all(|(other, _)| *other != column).then_some((column, ty)));
        }
        Ok(Some(options))
    });
    names.map(Value::Object)
}
