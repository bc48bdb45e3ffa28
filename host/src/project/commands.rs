//! `mapwasm new` and `mapwasm build`.

use super::kit::{self, KIT_DIRECTORY, write_if_changed};
use super::language::Language;
use super::{c, toolchains};
use crate::util::usage::bail_usage;
use crate::util::working_directory::to_absolute_path;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

const SAMPLE_INPUT: &str = "to be or not to be\nthat is the question\n";
const GITIGNORE: &str = "/.mapwasm/\n/*.wasm\n/target/\n/node_modules/\n__pycache__/\n";

/// Writes a word count project in a new directory. Returns the commands that build, run and test it.
pub fn create(directory: &Path, language: Language) -> Result<Vec<String>> {
    let name = get_job_name(directory)?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
        bail_usage!(
            "a job's name starts with a letter and has only ASCII letters, digits, - and _"
        );
    }
    let is_absent_or_empty =
        directory.read_dir().map_or(!directory.exists(), |mut entries| entries.next().is_none());
    ensure!(is_absent_or_empty, "{} already exists; choose another name", directory.display());

    let project_files = [("book.txt", SAMPLE_INPUT), (".gitignore", GITIGNORE)];
    for (path, contents) in kit::get_template_files(language).iter().chain(&project_files) {
        let contents = contents.replace("\"NAME\"", &format!("\"{name}\""));
        write_if_changed(&directory.join(path), contents)?;
    }
    install_sdk(directory, language)?;

    let mut commands = vec![format!("cd {}", shlex::try_quote(&directory.to_string_lossy())?)];
    if language == Language::Js {
        commands.push("npm install".into());
    }
    commands.extend([
        "mapwasm build".into(),
        format!("mapwasm run {name}.wasm book.txt out"),
        language.test_command().into(),
    ]);
    Ok(commands)
}

/// Returns the path of the `.wasm` file.
pub fn build(directory: &Path, keeps_debug_info: bool) -> Result<PathBuf> {
    let directory = &to_absolute_path(directory)?;
    let language = Language::detect(directory)?;
    install_sdk(directory, language)?;
    let component = match language {
        Language::Rust => toolchains::build_rust(directory, keeps_debug_info)?,
        Language::Python => toolchains::build_python(directory)?,
        Language::Js => toolchains::build_js(directory)?,
        Language::C => c::build(directory, keeps_debug_info)?,
    };
    let job = directory.join(format!("{}.wasm", get_job_name(directory)?));
    fs::copy(component, &job).with_context(|| format!("cannot write {}", job.display()))?;
    Ok(job)
}

fn get_job_name(directory: &Path) -> Result<String> {
    let directory = directory.canonicalize().or_else(|_| to_absolute_path(directory))?;
    let name = directory.file_name().context("the directory has no name")?;
    Ok(name.to_string_lossy().into_owned())
}

/// No registry has the SDKs, so each build writes this binary's copy into the project.
fn install_sdk(directory: &Path, language: Language) -> Result<()> {
    let kit_directory = directory.join(KIT_DIRECTORY);
    fs::create_dir_all(kit_directory.join("build"))
        .with_context(|| format!("cannot write {}", kit_directory.display()))?;
    let common_files = [("wit/job.wit", kit::WIT), (".gitignore", "*\n")];
    for (path, contents) in kit::get_sdk_files(language).iter().chain(&common_files) {
        write_if_changed(&kit_directory.join(path), contents)?;
    }
    if language == Language::C { c::write_bindings(&kit_directory) } else { Ok(()) }
}
