//! The generated bindings of `wit/job.wit`. Public only for `#[job]`.

#![allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]

wit_bindgen::generate!({
    path: "../../wit",
    pub_export_macro: true,
    default_bindings_module: "::mapwasm_sdk::bindings",
});

pub(crate) use mapwasm::job::{host, types as wit};
