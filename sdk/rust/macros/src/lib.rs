//! The macros of `mapwasm-sdk`, which re-exports and documents them.

mod data;
mod job;

use proc_macro::TokenStream;
use syn::{Error, parse::Nothing, parse_macro_input};

#[proc_macro_attribute]
pub fn job(arguments: TokenStream, function: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    job::expand(parse_macro_input!(function)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Data)]
pub fn derive_data(item: TokenStream) -> TokenStream {
    data::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}
