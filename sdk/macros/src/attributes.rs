//! Reads `#[node(...)]` into the JSON that a descriptor carries.

use serde_json::{Map, Value};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Ident, Lit, Result, Token, Type, UnOp, parenthesized, token};
use wadi_attributes::Attributes;

pub struct NodeAttributes {
    pub document: String,
    /// Declared columns have Rust types, so they travel beside the document.
    pub columns: Vec<(String, Type)>,
}

pub fn parse(tokens: proc_macro2::TokenStream, parameters: &[String]) -> Result<NodeAttributes> {
    let mut columns = Vec::new();
    let top_level = |input: ParseStream| {
        entries(input, |key, input| {
            if key == "schema" || key == "extract" {
                columns.extend(typed_names(input)?);
                return Ok((key == "extract").then_some(Value::Bool(true)));
            }
            let value = value(input)?;
            validate(key, &value, parameters)?;
            Ok(Some(value))
        })
    };
    let required = top_level.parse2(tokens)?;
    let document = if required.is_empty() { String::new() } else { Attributes::document(&required.into()) };
    Ok(NodeAttributes { document, columns })
}

/// Checks one attribute alone, so that the error points at it.
fn validate(key: &Ident, value: &Value, parameters: &[String]) -> Result<()> {
    let alone = Map::from_iter([(key.unraw().to_string(), value.clone())]);
    let attributes: Attributes = serde_json::from_value(alone.into())
        .map_err(|error| Error::new(key.span(), error.to_string().replace("field", "attribute")))?;
    match attributes.parameters().find(|name| !parameters.iter().any(|parameter| parameter == name)) {
        Some(name) => Err(Error::new(key.span(), format!("this function has no parameter `{name}`"))),
        None => Ok(()),
    }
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
fn value(input: ParseStream) -> Result<Value> {
    if input.peek(token::Paren) {
        let inner;
        parenthesized!(inner in input);
        return Ok(entries(&inner, |_, input| value(input).map(Some))?.into());
    }
    match input.parse::<Option<Token![=]>>()? {
        Some(_) => constant(&input.parse()?),
        None => Ok(true.into()),
    }
}

fn constant(expression: &Expr) -> Result<Value> {
    let unsupported = || Error::new_spanned(expression, "expected a literal, a name, `None` or a list");
    let number = |digits: &str| serde_json::from_str(digits).map_err(|_| unsupported());
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Ok(text.value().into()),
            Lit::Bool(flag) => Ok(flag.value.into()),
            Lit::Int(integer) => number(integer.base10_digits()),
            Lit::Float(float) => Ok(float.base10_parse::<f64>()?.into()),
            _ => Err(unsupported()),
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            number(&format!("-{}", constant(&unary.expr)?))
        }
        Expr::Path(path) => match path.path.get_ident().ok_or_else(unsupported)? {
            name if name == "None" => Ok(Value::Null),
            name => Ok(name.unraw().to_string().into()),
        },
        Expr::Array(array) => array.elems.iter().map(constant).collect(),
        Expr::Group(group) => constant(&group.expr),
        _ => Err(unsupported()),
    }
}

/// `(name: Type, ...)`
fn typed_names(input: ParseStream) -> Result<Vec<(String, Type)>> {
    let inner;
    parenthesized!(inner in input);
    let column = |input: ParseStream| {
        let name = Ident::parse_any(input)?.unraw().to_string();
        input.parse::<Token![:]>()?;
        Ok((name, input.parse()?))
    };
    Ok(inner.parse_terminated(column, Token![,])?.into_iter().collect())
}
