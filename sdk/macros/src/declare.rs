//! Registers nodes and mounts that have no function.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Ident, Result, Token, parenthesized};
use wadi_attributes::Attributes;

use crate::{attributes, node};

pub fn declarations(tokens: TokenStream) -> Result<TokenStream> {
    let all = |input: ParseStream| input.parse_terminated(declaration, Token![;]);
    Ok(all.parse2(tokens)?.into_iter().collect())
}

fn declaration(input: ParseStream) -> Result<TokenStream> {
    let doc = node::doc(&Attribute::parse_outer(input)?);
    let ident = Ident::parse_any(input)?;
    let inner;
    parenthesized!(inner in input);
    let document = attributes::parse(inner.parse()?, None, Default::default())?.document;
    if !Attributes::from_document(&document).is_ok_and(|attributes| attributes.bodies() == 1) {
        return Err(Error::new(ident.span(), "give one of `use`, `alias`, `assemble`, `input` and `mount`"));
    }
    let name = ident.unraw().to_string();
    let location = quote_spanned!(ident.span()=> concat!(file!(), ":", line!()));
    Ok(quote! {
        ::wadi_sdk::__private::inventory::submit! {
            ::wadi_sdk::__private::Function::declaration(#name, #doc, #location, #document)
        }
    })
}
