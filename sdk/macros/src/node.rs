//! Registers a `#[node]` function with the SDK's runtime.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, ItemFn, Lit, Meta, Pat, Result, ReturnType, Signature};

use crate::attributes;

pub fn register(attributes: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    let returned = returned(signature)?;
    let (names, types): (Vec<_>, Vec<_>) = signature.inputs.iter().map(parameter).collect::<Result<_>>()?;
    let draws = names.iter().zip(&types).find(|(_, ty)| mentions(ty, &["Rng"]));
    let draws = draws.map(|(name, _)| ("draws".to_owned(), name.as_str().into()));
    let implied =
        draws.into_iter().chain(mentions(&returned, &["Http"]).then(|| ("http".to_owned(), true.into())));
    // The seed is read as if by a parameter, so it can be bound.
    let known = [names.clone(), vec!["seed".into()]].concat();
    let known = if types.iter().any(|ty| mentions(ty, &["Rng"])) { &known } else { &names };
    let attributes::NodeAttributes { document, columns } =
        attributes::parse(attributes, Some(known), implied.collect())?;

    let views = types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as __wadi::Parameter>::VIEW));
    let returns = quote_spanned!(returned.span()=> <#returned as __wadi::Output>::RETURNS);
    let columns =
        columns.iter().map(|(name, ty)| quote_spanned!(ty.span()=> (#name, <#ty as __wadi::Value>::TYPE)));

    let ident = &signature.ident;
    let name = ident.unraw().to_string();
    let doc = doc(&function.attrs);
    let location = quote_spanned!(ident.span()=> concat!(file!(), ":", line!()));
    let call = format_ident!("call", span = Span::mixed_site());
    let arguments: Vec<_> =
        (0..names.len()).map(|index| format_ident!("argument{index}", span = Span::mixed_site())).collect();
    let nested = arguments.iter().rfold(quote!(()), |rest, argument| quote!((#argument, #rest)));

    Ok(quote! {
        const _: () = {
            use ::wadi_sdk::__private as __wadi;
            __wadi::inventory::submit! {
                __wadi::Function {
                    name: #name,
                    doc: #doc,
                    location: #location,
                    parameters: &[#((#names, #views)),*],
                    returns: #returns,
                    columns: &[#(#columns),*],
                    attributes: #document,
                    call: |#call| #call.run(|#nested| #ident(#(#arguments),*)),
                }
            }
        };
    })
}

/// Whether it returns a `Sql` or a `Save`, whose parameters the host reads even if the body does not.
pub fn is_read_by_host(signature: &Signature) -> bool {
    mentions(&signature.output.to_token_stream(), &["Sql", "Save"])
}

fn mentions(ty: &TokenStream, names: &[&str]) -> bool {
    ty.clone()
        .into_iter()
        .any(|token| matches!(token, TokenTree::Ident(own) if names.iter().any(|name| own == name)))
}

fn returned(signature: &Signature) -> Result<TokenStream> {
    if let Some(keyword) = &signature.asyncness {
        return Err(Error::new_spanned(keyword, "a node cannot be async: the host does the waiting"));
    }
    if let Some(generic) = signature.generics.type_params().next() {
        return Err(Error::new_spanned(generic, "a node cannot be generic: its types are its contract"));
    }
    match &signature.output {
        ReturnType::Type(_, ty) => Ok(without_lifetimes(ty.to_token_stream())),
        ReturnType::Default => Err(Error::new_spanned(&signature.ident, "a node must return a value")),
    }
}

fn parameter(argument: &FnArg) -> Result<(String, TokenStream)> {
    if let FnArg::Typed(typed) = argument
        && let Pat::Ident(pattern) = &*typed.pat
    {
        // `_spend` is Rust's way to leave `spend` unused, not another name.
        let name = pattern.ident.unraw().to_string();
        return Ok((
            name.strip_prefix('_').unwrap_or(&name).to_owned(),
            without_lifetimes(typed.ty.to_token_stream()),
        ));
    }
    Err(Error::new_spanned(argument, "a parameter must be the name of the node that it depends on"))
}

/// The function's own lifetimes are out of scope where its types are described.
fn without_lifetimes(tokens: TokenStream) -> TokenStream {
    let mut after_quote = false;
    let erase = |token: TokenTree| {
        let is_quote = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        match (std::mem::replace(&mut after_quote, is_quote), token) {
            (true, name) => Ident::new("_", name.span()).into(),
            (false, TokenTree::Group(group)) => {
                let mut erased = Group::new(group.delimiter(), without_lifetimes(group.stream()));
                erased.set_span(group.span());
                erased.into()
            }
            (false, token) => token,
        }
    };
    tokens.into_iter().map(erase).collect()
}

pub fn doc(attributes: &[syn::Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(entry) if entry.path.is_ident("doc") => match &entry.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect::<Vec<_>>().join("\n")
}
