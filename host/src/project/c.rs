//! C needs only clang with wasi-libc: wit-bindgen and wit-component are libraries of this binary.

use super::kit::{COMPONENT_PATH, KIT_DIRECTORY, WIT, write_if_changed};
use super::process::Tool;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::wit_parser::Resolve;
use wit_component::ComponentEncoder;

const TARGET: &str = "--target=wasm32-wasi";
const CLANG_FLAGS: [&str; 6] =
    [TARGET, "-mexec-model=reactor", "-O3", "-msimd128", "-mbulk-memory", "-Wall"];
const INSTALL_CLANG: &str = if cfg!(target_os = "macos") {
    "brew install llvm lld wasi-libc wasi-runtimes"
} else {
    "sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32"
};

pub fn write_bindings(kit_directory: &Path) -> Result<()> {
    let mut resolve = Resolve::new();
    let package = resolve.push_str("job.wit", WIT)?;
    let world = resolve.select_world(&[package], None)?;
    let mut files = wit_bindgen_core::Files::default();
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    files.iter().try_for_each(|(name, contents)| {
        write_if_changed(&kit_directory.join("sdk/c").join(name), contents)
    })
}

pub fn build(directory: &Path, keeps_debug_info: bool) -> Result<PathBuf> {
    let module = compile_module(directory, keeps_debug_info)?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .context("the job does not export all that job.h declares")?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()?;
    let path = directory.join(COMPONENT_PATH);
    write_if_changed(&path, component)?;
    Ok(path)
}

fn compile_module(directory: &Path, keeps_debug_info: bool) -> Result<Vec<u8>> {
    let program = std::env::var("WASI_SDK_PATH")
        .map_or_else(|_| "clang".into(), |wasi_sdk| format!("{wasi_sdk}/bin/clang"));
    let clang = Tool::new(&program, INSTALL_CLANG, directory);
    ensure!(
        Path::new(&clang.query([TARGET, "--print-libgcc-file-name"])?).exists(),
        "clang's libraries for WASI are not installed; install them with:\n  {INSTALL_CLANG}"
    );
    let sdk = format!("{KIT_DIRECTORY}/sdk/c");
    let module = format!("{KIT_DIRECTORY}/build/module.wasm");
    let mut inputs = list_sources(directory)?;
    inputs.extend([format!("{sdk}/job.c"), format!("{sdk}/job_component_type.o")]);
    let debug_info = if keeps_debug_info { "-g" } else { "-Wl,--strip-debug" };
    let options = [debug_info, "-I", &sdk, "-o", &module];
    clang.run(CLANG_FLAGS.into_iter().chain(options).chain(inputs.iter().map(String::as_str)))?;
    std::fs::read(directory.join(&module)).with_context(|| format!("cannot read {module}"))
}

/// Every `.c` file in the directory is part of the job, except those named `test*`.
fn list_sources(directory: &Path) -> Result<Vec<String>> {
    let entries = directory.read_dir()?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut sources: Vec<String> = names.collect::<Result<_>>()?;
    sources.retain(|name| name.ends_with(".c") && !name.starts_with("test"));
    sources.sort();
    Ok(sources)
}
