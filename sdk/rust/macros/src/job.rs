//! `#[job]`: exports a function as the component, and its arguments as the job's parameters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, ExprLit, FnArg, ItemFn, Lit, Pat, PatType, Result, ext::IdentExt};
use syn::{Meta, spanned::Spanned};

pub fn expand(mut function: ItemFn) -> Result<TokenStream> {
    let mut declarations = Vec::new();
    let mut arguments = Vec::new();
    for input in &mut function.sig.inputs {
        let FnArg::Typed(argument) = input else {
            return Err(Error::new_spanned(input, "a job is a free function"));
        };
        declarations.push(declare_parameter(argument)?);
        arguments.push(quote_spanned!(argument.ty.span()=> arguments.parse_next()?));
    }
    let name = &function.sig.ident;
    let job = quote_spanned! {function.sig.output.span()=>
        ::mapwasm_sdk::runtime::IntoJob::into_job(#name(#(#arguments),*))
    };
    Ok(quote! {
        #function

        const _: () = {
            use ::mapwasm_sdk::runtime;

            struct Definition;

            impl runtime::Definition for Definition {
                const PARAMETERS: &[runtime::Parameter] = &[#(#declarations),*];

                #[allow(unused_mut, unused_variables)]
                fn build(mut arguments: runtime::Arguments) -> ::mapwasm_sdk::Result<::mapwasm_sdk::Job> {
                    #job
                }
            }

            // This keeps the job's functions in use where nothing is exported.
            let _ = <Definition as runtime::Definition>::build;

            // A native build is only for tests, and its linker rejects the exports' names.
            #[cfg(target_family = "wasm")]
            const _: () = {
                type Component = runtime::Component<Definition>;
                ::mapwasm_sdk::bindings::export!(Component);
            };
        };
    })
}

/// Describes one parameter, and strips the attributes that Rust does not allow on an argument.
fn declare_parameter(argument: &mut PatType) -> Result<TokenStream> {
    let Pat::Ident(pattern) = &*argument.pat else {
        return Err(Error::new_spanned(&argument.pat, "a parameter needs a plain name"));
    };
    let mut help = Vec::new();
    let mut default = quote!(None);
    for attribute in std::mem::take(&mut argument.attrs) {
        match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => {
                help.push(format_literal(&doc.value).trim().to_owned());
            }
            Meta::List(list) if list.path.is_ident("default") => {
                let value = format_literal(&list.parse_args()?);
                default = quote!(Some(#value));
            }
            _ => argument.attrs.push(attribute),
        }
    }
    let name = pattern.ident.unraw().to_string();
    let type_name = format_without_spaces(&argument.ty);
    let help = help.join(" ");
    Ok(quote! {
        runtime::Parameter { name: #name, type_name: #type_name, help: #help, default: #default }
    })
}

/// Formats a literal as the text after `-D name=`.
fn format_literal(value: &Expr) -> String {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => text.value(),
        Expr::Lit(ExprLit { lit: Lit::Char(character), .. }) => character.value().to_string(),
        number => format_without_spaces(number).replace('_', ""),
    }
}

fn format_without_spaces(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}
