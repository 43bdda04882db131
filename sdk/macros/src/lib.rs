//! The macros of `wadi-sdk`. They only parse: the work is done by generic code in that crate.

mod attributes;
mod derive;
mod node;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a function a node. Its name is the node's, and its parameters name what it depends on.
///
/// | attribute | meaning |
/// |---|---|
/// | `default(rate = 0.5)` | a value for a parameter that nothing else supplies |
/// | `window(rows = 3)` | the rows that `Window` parameters see |
/// | `over(fit = [x, y])` | the nodes that a `Folded` parameter reads |
/// | `per_row` | the returned column or table has one row for each input row |
/// | `schema(age: i64)` | columns that the returned table has |
/// | `extract(age: i64)` | the same, and each column is a node too |
/// | `tag(owner = "growth")` | labels for `wadi ls --tag` |
#[proc_macro_attribute]
pub fn node(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as syn::ItemFn);
    let registration = node::register(attributes.into(), &function).unwrap_or_else(|e| e.to_compile_error());
    // Inlining lets the function's body join the loop over rows, where it is vectorised.
    let has_inline = function.attrs.iter().any(|attribute| attribute.path().is_ident("inline"));
    let inline = (!has_inline).then(|| quote::quote!(#[inline]));
    quote::quote!(#inline #function #registration).into()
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
