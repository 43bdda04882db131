//! The macros of `wadi-sdk`. They only parse: the work is done by generic code in that crate.

mod attributes;
mod constant;
mod declare;
mod derive;
mod node;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a function a node. Its name is the node's, and its parameters name what it depends on.
///
/// | attribute | meaning |
/// |---|---|
/// | `default(rate = 0.5)` | a value for a parameter that nothing else supplies |
/// | `bind(x = spend, n = 3)` | what a parameter reads: a node, a value or a group |
/// | `each(a(n = 1), b(n = 2))` | one node for each entry, with those bindings |
/// | `when(model = "svm")`, `unless(..)` | a variant, chosen by config |
/// | `window(rows = 3)` | the rows that `Window` parameters see |
/// | `by = customer`, `where = is_train` | the key of windows and folds, and the rows that folds take |
/// | `per_row` | the returned column or table has one row for each input row |
/// | `schema(age: i64)`, `extract(age: i64)` | columns that the returned table has, and that are nodes too |
/// | `fan_out`, `collect = score` | run once for each item of a list, and gather the results |
/// | `before = node`, `after = node`, `replace` | a step beside another node, or a node in its place |
/// | `template`, `subgraph = name` | not a node until it is used or mounted |
/// | `check(range = 0..=9)` | what its values must be like |
/// | `retry(attempts = 3)` | try a scan, a query, a save or a request again |
/// | `columns(orders = [id, amount])` | the only columns that a table parameter is given |
/// | `needs(clock, http = "GET https://example.com")` | what its slot must be granted |
/// | `tag(owner = "growth")` | labels |
#[proc_macro_attribute]
pub fn node(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as syn::ItemFn);
    let registration = node::register(attributes.into(), &function).unwrap_or_else(|e| e.to_compile_error());
    // Inlining lets the function's body join the loop over rows, where it is vectorised.
    let has_inline = function.attrs.iter().any(|attribute| attribute.path().is_ident("inline"));
    let inline = (!has_inline).then(|| quote::quote!(#[inline]));
    // Variants are named `model__svm`.
    let allow =
        function.sig.ident.to_string().contains("__").then(|| quote::quote!(#[allow(non_snake_case)]));
    let unused = node::is_read_by_host(&function.sig).then(|| quote::quote!(#[allow(unused_variables)]));
    quote::quote!(#inline #allow #unused #function #registration).into()
}

/// Declares nodes that need no function, and mounts: `name(assemble = [a, b]); other(use = rolling);`
#[proc_macro]
pub fn declare(tokens: TokenStream) -> TokenStream {
    declare::declarations(tokens.into()).unwrap_or_else(|e| e.to_compile_error()).into()
}

/// Lets a struct pass between nodes as an Arrow struct, matched by the names of its fields.
#[proc_macro_derive(Record)]
pub fn record(item: TokenStream) -> TokenStream {
    derive::record(&parse_macro_input!(item)).unwrap_or_else(|e| e.to_compile_error()).into()
}

/// Lets a `serde` type pass between nodes as CBOR, matched by name: its own, or `#[opaque("name")]`.
#[proc_macro_derive(Opaque, attributes(opaque))]
pub fn opaque(item: TokenStream) -> TokenStream {
    derive::opaque(&parse_macro_input!(item)).unwrap_or_else(|e| e.to_compile_error()).into()
}
