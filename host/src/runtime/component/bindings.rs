//! The code generated from `wit/job.wit`.

wasmtime::component::bindgen!({
    path: "kit/wit",
    imports: { default: trappable },
});

pub use self::mapwasm::job::{host, types as wit};
