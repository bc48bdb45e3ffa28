//! Builds Rust, Python and JavaScript projects. Each function returns the path of the component.

use super::kit::{COMPONENT_PATH, KIT_DIRECTORY};
use super::process::Tool;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

const RUST_TARGET: &str = "wasm32-wasip2";
const INSTALL_RUST: &str = "curl --proto '=https' -fsS https://sh.rustup.rs | sh";
/// Earlier releases generate bindings with other module names than the SDK imports.
const MIN_COMPONENTIZE_PY: [u32; 2] = [0, 26];

pub fn build_rust(directory: &Path, keeps_debug_info: bool) -> Result<PathBuf> {
    let rustc = Tool::new("rustc", INSTALL_RUST, directory);
    let library_directory = rustc.query(["--print", "target-libdir", "--target", RUST_TARGET])?;
    ensure!(
        Path::new(&library_directory).is_dir(),
        "Rust's target {RUST_TARGET} is not installed; install it with:\n  \
         rustup target add {RUST_TARGET}"
    );
    let debug_info = if keeps_debug_info {
        "profile.release.debug=1"
    } else {
        "profile.release.strip='debuginfo'"
    };
    let simd = format!("target.{RUST_TARGET}.rustflags=['-Ctarget-feature=+simd128']");
    let settings =
        ["profile.release.lto=true", "profile.release.codegen-units=1", debug_info, &simd];
    let arguments =
        ["build", "--release", "--target", RUST_TARGET, "--message-format=json-render-diagnostics"];
    let config = settings.into_iter().flat_map(|setting| ["--config", setting]);
    let messages =
        Tool::new("cargo", INSTALL_RUST, directory).run(arguments.into_iter().chain(config))?;
    let component = messages.lines().rev().find_map(find_wasm_artifact);
    component
        .context("cargo built no .wasm; add `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")
}

fn find_wasm_artifact(cargo_message: &str) -> Option<PathBuf> {
    let message: serde_json::Value = serde_json::from_str(cargo_message).ok()?;
    let mut paths = message["filenames"].as_array()?.iter().filter_map(|path| path.as_str());
    paths.find(|path| path.ends_with(".wasm")).map(PathBuf::from)
}

pub fn build_python(directory: &Path) -> Result<PathBuf> {
    let install = "python3 -m pip install componentize-py==0.26.0";
    let componentize = Tool::new("componentize-py", install, directory);
    let version = componentize.query(["--version"])?;
    let numbers = version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
    // If it printed no version, the build shows what is wrong with it.
    ensure!(
        version.is_empty() || numbers.ge(MIN_COMPONENTIZE_PY),
        "{version} is too old for this SDK; upgrade it with:\n  {install}"
    );
    let (wit, sdk) = (format!("{KIT_DIRECTORY}/wit"), format!("{KIT_DIRECTORY}/sdk/python"));
    let world = ["--quiet", "-d", &wit, "-w", "job"];
    let command = ["componentize", "mapwasm_entry", "-p", ".", "-p", &sdk, "-o", COMPONENT_PATH];
    componentize.run(world.into_iter().chain(command))?;
    Ok(directory.join(COMPONENT_PATH))
}

pub fn build_js(directory: &Path) -> Result<PathBuf> {
    let is_installed = |package| {
        directory.ancestors().any(|ancestor| ancestor.join("node_modules").join(package).exists())
    };
    ensure!(
        ["@bytecodealliance/componentize-js", "esbuild"].into_iter().all(is_installed),
        "componentize-js or esbuild is not installed; install them with:\n  \
         npm install --save-dev @bytecodealliance/componentize-js@0.23.0 esbuild@0.28.2"
    );
    let source = if directory.join("job.ts").exists() { "job.ts" } else { "job.js" };
    let script = format!("{KIT_DIRECTORY}/sdk/js/build.mjs");
    let install = "nvm install 26  # or download it from https://nodejs.org/";
    Tool::new("node", install, directory).run([&script, source, COMPONENT_PATH])?;
    Ok(directory.join(COMPONENT_PATH))
}
