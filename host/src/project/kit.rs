//! The SDKs and templates that are embedded in the binary. `kit/` has symbolic links to them, so
//! that they are part of the crate's package.

use super::language::Language;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

/// The directory of a project that holds the SDK and the intermediate files.
pub const KIT_DIRECTORY: &str = ".mapwasm";
pub const COMPONENT_PATH: &str = ".mapwasm/build/job.wasm";

/// Relative paths with their contents.
pub type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($($to:literal = $from:literal: [$($name:literal)*];)*) => {
        &[$($((concat!($to, $name), include_str!(concat!("../../kit/", $from, $name))),)*)*]
    };
}

pub const WIT: &str = include_str!("../../kit/wit/job.wit");

pub fn get_template_files(language: Language) -> Files {
    match language {
        Language::Rust => files! {
            "Cargo.toml" = "rust/template/Cargo.toml.in": [""];
            "src/lib.rs" = "rust/wordcount.rs": [""];
        },
        Language::Python => {
            files! { "" = "python/template/": ["job.py" "test_job.py" "pyproject.toml"]; }
        }
        Language::Js => {
            files! { "" = "js/template/": ["job.js" "job.test.js" "package.json" "tsconfig.json"]; }
        }
        Language::C => files! { "" = "c/template/": ["job.c" "words.h" "test.c"]; },
    }
}

pub fn get_sdk_files(language: Language) -> Files {
    match language {
        Language::Rust => files! {
            "sdk/rust/Cargo.toml" = "rust/sdk.toml": [""];
            "sdk/rust/src/" = "rust/src/": [
                "bindings.rs" "buffer.rs" "collector.rs" "column.rs" "combine/combiner.rs"
                "combine/key.rs" "combine/mod.rs" "combine/table.rs" "counters.rs" "data.rs"
                "emitter.rs" "encoding.rs" "error.rs" "flow.rs" "input.rs" "lib.rs" "record.rs"
                "runner.rs" "runtime.rs" "scan.rs" "side_file.rs" "sources.rs" "task.rs"
                "testing.rs" "tests.rs" "values.rs" "vector_tests.rs"
            ];
            "sdk/rust/macros/Cargo.toml" = "rust/macros.toml": [""];
            "sdk/rust/macros/src/" = "rust/macros/": ["data.rs" "job.rs" "lib.rs"];
        },
        Language::Python => files! {
            "sdk/python/" = "python/": ["mapwasm_entry.py"];
            "sdk/python/mapwasm/" = "python/mapwasm/": [
                "__init__.py" "context.py" "encoding.py" "flow.py" "parameters.py" "py.typed"
                "sources.py" "component/__init__.py" "component/batches.py"
                "component/collector.py" "component/exports.py" "component/lazy_random.py"
                "component/plan.py"
            ];
        },
        Language::Js => files! {
            "sdk/js/" = "js/": ["build.mjs"];
            "sdk/js/src/" = "js/src/": [
                "bytes.ts" "context.ts" "flow.ts" "index.ts" "integers.ts" "parameters.ts"
                "sources.ts" "types.ts" "component/batches.ts" "component/collector.ts"
                "component/exports.ts" "component/plan.ts"
            ];
        },
        Language::C => &[],
    }
}

/// An unchanged file keeps its modification time, so that build tools do not rebuild it.
pub fn write_if_changed(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|existing| existing == contents.as_ref()) {
        return Ok(());
    }
    let result =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    result.with_context(|| format!("cannot write {}", path.display()))
}
