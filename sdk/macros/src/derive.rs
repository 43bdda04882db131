//! `#[derive(Record)]` and `#[derive(Opaque)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, LitStr, Result};

pub fn record(input: &DeriveInput) -> Result<TokenStream> {
    let name = plain_name(input)?;
    let fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => {
            &fields.named
        }
        _ => return Err(Error::new_spanned(name, "a record is a struct with named fields; try `Opaque`")),
    };
    let idents: Vec<_> = fields.iter().filter_map(|field| field.ident.as_ref()).collect();
    let names: Vec<_> = idents.iter().map(|ident| ident.unraw().to_string()).collect();
    let types = fields.iter().map(|field| &field.ty);
    let types = types.map(|ty| quote_spanned!(ty.span()=> <#ty as __wadi::Value>::TYPE));
    let positions: Vec<_> = (0..idents.len()).collect();

    let ty = quote!(__wadi::Type::Record(&[#((#names, #types)),*]));
    let decode = quote!(Ok(Self { #(#idents: vector.field(#positions, row)?),* }));
    let encode = quote! {
        let fields = vector.push_record();
        #(__wadi::Encode::encode(self.#idents, &mut fields[#positions])?;)*
        Ok(())
    };
    Ok(value(name, quote!(Record), ty, decode, encode))
}

pub fn opaque(input: &DeriveInput) -> Result<TokenStream> {
    let name = plain_name(input)?;
    let declared = match input.attrs.iter().find(|attribute| attribute.path().is_ident("opaque")) {
        Some(attribute) => attribute.parse_args::<LitStr>()?.value(),
        None => name.unraw().to_string(),
    };
    let ty = quote!(__wadi::Type::Opaque(#declared));
    Ok(value(name, quote!(Opaque), ty, quote!(vector.opaque(row)), quote!(vector.push_opaque(&self))))
}

fn value(
    name: &syn::Ident,
    marker: TokenStream,
    ty: TokenStream,
    decode: TokenStream,
    encode: TokenStream,
) -> TokenStream {
    quote! {
        const _: () = {
            use ::wadi_sdk::__private as __wadi;
            impl ::wadi_sdk::#marker for #name {}
            impl __wadi::Value for #name {
                const TYPE: __wadi::Type = #ty;
            }
            impl __wadi::Decode<'_> for #name {
                fn decode(vector: &__wadi::Vector, row: usize) -> ::wadi_sdk::Result<Self> { #decode }
            }
            impl __wadi::Encode for #name {
                fn encode(self, vector: &mut __wadi::Vector) -> ::wadi_sdk::Result<()> { #encode }
            }
        };
    }
}

fn plain_name(input: &DeriveInput) -> Result<&syn::Ident> {
    match input.generics.params.first() {
        Some(generic) => Err(Error::new_spanned(generic, "a value's type cannot be generic or borrow")),
        None => Ok(&input.ident),
    }
}
