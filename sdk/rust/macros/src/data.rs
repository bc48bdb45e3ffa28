//! `#[derive(Data)]`: a struct is encoded as its fields, in order.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(item) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "`Data` can be derived for structs only"));
    };
    let name = &input.ident;
    let generics = &input.generics;
    let view = match (generics.params.len(), generics.lifetimes().count()) {
        (0, _) => quote!(#name),
        (1, 1) => quote!(#name<'view>),
        _ => {
            let message = "`Data` can be derived with one lifetime at most, and no other generics";
            return Err(Error::new_spanned(generics, message));
        }
    };
    let members: Vec<_> = item.fields.members().collect();
    let types: Vec<_> = item.fields.iter().map(|field| &field.ty).collect();
    let is_last: Vec<_> = (1..=types.len()).map(|position| position == types.len()).collect();
    Ok(quote! {
        const _: () = {
            use ::mapwasm_sdk::{Data, Flat, encoding::{Decoder, Encoder, Field}};

            impl #generics Data for #name #generics {
                type View<'view> = #view;

                #[inline(always)]
                fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, last: bool) {
                    #(<#types as Data>::encode(&view.#members, encoder, last && #is_last);)*
                }

                #[inline(always)]
                fn decode<'view>(decoder: &mut Decoder<'view>, last: bool) -> Self::View<'view> {
                    #name { #(#members: <#types as Data>::decode(decoder, last && #is_last),)* }
                }

                fn heap_size(view: &Self::View<'_>) -> usize {
                    0 #(+ <#types as Data>::heap_size(&view.#members))*
                }
            }

            // `for<'any>` defers the bounds, so a struct that holds a list is `Data` and not `Flat`.
            impl #generics Flat for #name #generics where #(for<'any> #types: Flat,)* {
                fn describe(fields: &mut ::std::vec::Vec<Field>, last: bool) {
                    #(<#types as Flat>::describe(fields, last && #is_last);)*
                }
            }
        };
    })
}
