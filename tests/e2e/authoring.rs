//! Creating, building and inspecting a job, outside the checkout.

use crate::harness::{
    CommandResult, TestEnvironment, get_binary_path, get_job_path, get_repository_path,
};

const EXPECTED_COUNTS: &str = "be\t2\nis\t1\nnot\t1\nor\t1\nquestion\t1\nthat\t1\nthe\t1\nto\t2\n";

/// An environment with the toolchains and their settings, and `mapwasm` on its PATH.
fn create_build_environment() -> TestEnvironment {
    let mut env = TestEnvironment::new();
    let is_test_variable = |name: &str| name.starts_with("CARGO_PKG") || name == "XDG_CACHE_HOME";
    env.variables.extend(std::env::vars().filter(|(name, _)| !is_test_variable(name)));
    let path = format!(
        "{}:{}",
        get_binary_path().parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    env.variables.push(("PATH".into(), path));
    env
}

/// Creates a project, and runs the commands that `new` prints.
fn create_and_run_project(language: &str) -> TestEnvironment {
    let env = create_build_environment();
    let next_steps = env.run_cli(&format!("new my-counter --lang {language}"));
    let (_, commands) = next_steps.stdout_text().split_once(":\n").unwrap();
    env.run_shell(&commands.replace("npm install", "npm install --prefer-offline --no-audit"));
    assert_eq!(env.read_files("my-counter/out")["part-r-00000"], EXPECTED_COUNTS.as_bytes());
    assert!(
        env.run_cli("check my-counter/my-counter.wasm my-counter/book.txt")
            .stdout_text()
            .starts_with("4 runs")
    );
    env
}

#[test]
fn the_rust_template_builds_and_a_panic_in_it_shows_files_and_lines() {
    let env = create_and_run_project("rust");
    env.run_shell(r#"cd my-counter; sed -i 's/out.emit(word, 1);/out.emit(word, once(word));/' src/lib.rs
        echo 'fn once(word: &[u8]) -> u64 { assert!(word != b"that", "no such word"); 1 }' >> src/lib.rs
        mapwasm build --debug"#);
    let result = env.run_cli("run my-counter/my-counter.wasm my-counter/book.txt -");
    result
        .assert_failure(1, "no such word (panic at src/lib.rs:30:")
        .assert_failure(1, "line 2: that is the question");
    result
        .assert_failure(1, "\n    in my_counter::once, at ")
        .assert_failure(1, "my-counter/src/lib.rs:12\n");
}

#[test]
fn the_python_template_builds() {
    create_and_run_project("python");
}

#[test]
fn the_javascript_template_builds() {
    create_and_run_project("js");
}

#[test]
fn the_c_template_builds() {
    create_and_run_project("c");
}

#[test]
fn a_missing_tool_gets_the_command_that_installs_it() {
    let mut env = TestEnvironment::new();
    env.variables.push(("PATH".into(), "/nowhere".into()));
    for (language, command) in [
        ("rust", "https://sh.rustup.rs | sh"),
        ("python", "\n  python3 -m pip install componentize-py=="),
        ("js", "\n  npm install --save-dev @bytecodealliance/componentize-js@"),
        ("c", "\n  sudo apt-get install clang lld wasi-libc"),
    ] {
        env.run_cli(&format!("new {language} --lang {language}")).assert_success();
        env.run_cli(&format!("build {language}")).assert_failure(1, command);
    }
    env.run_cli("new python").assert_failure(1, "python already exists");
    env.run_cli("new 1st").assert_failure(2, "starts with a letter");
    env.run_cli("build").assert_failure(1, "start a job with `mapwasm new`");
}

#[test]
fn an_outdated_componentize_py_gets_the_command_that_upgrades_it() {
    let mut env = TestEnvironment::new();
    env.write("bin/componentize-py", "#!/bin/sh\necho componentize-py 0.25.1\n");
    env.run_shell("chmod +x bin/componentize-py");
    env.variables.push(("PATH".into(), env.path("bin").display().to_string()));
    env.run_cli("new job --lang python").assert_success();
    let message = "componentize-py 0.25.1 is too old for this SDK; upgrade it with:\n  python3 -m";
    env.run_cli("build job").assert_failure(1, message);
}

#[test]
fn the_packaged_crate_compiles_outside_the_checkout() {
    let mut env = create_build_environment();
    env.variables.push(("REPOSITORY".into(), get_repository_path().display().to_string()));
    // With the workspace's profiles and build directory, the dependencies that `scripts/lint` has
    // checked are reused. `tar --touch` makes cargo check the crate itself again.
    env.run_shell(
        r#"export CARGO_TARGET_DIR=$PWD/target
        cargo package --no-verify --allow-dirty --manifest-path "$REPOSITORY/host/Cargo.toml"
        tar --extract --touch --file target/package/mapwasm-*.crate
        cd mapwasm-*
        sed -n '/^\[profile/,$p' "$REPOSITORY/Cargo.toml" >> Cargo.toml
        CARGO_BUILD_BUILD_DIR=$REPOSITORY/target cargo check --release --locked"#,
    );
}

#[test]
fn inspect_works_with_or_without_parameters() {
    let inspect = |name, flags| {
        TestEnvironment::new().run_cli(&format!("inspect {} {flags}", get_job_path(name).display()))
    };
    let grep = inspect("grep", "-Dpattern=x");
    for line in [
        "  -D pattern=<Regex>  The regular",
        "Stage 2\n",
        "  group by: uint64 descending\n",
        "  mapwasm:job/host@0.1.0\n",
    ] {
        assert!(grep.stdout_text().contains(line), "{line} in {}", grep.stdout_text());
    }
    assert!(
        inspect("grep", "")
            .stdout_text()
            .contains("Stages\n  unknown, as the job needs -D pattern=VALUE\nImports")
    );
    assert!(
        inspect("sessions-python", "")
            .stdout_text()
            .contains("  group by: text\n  order values by: int64\n")
    );
}

#[test]
fn a_component_that_is_not_a_job_gets_the_cause_and_the_remedy() {
    let component_importing =
        |name| format!(r#"(component (import "{name}" (instance (export "f" (func)))))"#);
    for (text, message) in [
        ("(module)".to_owned(), "is a core module, not a component: build it with `mapwasm build`"),
        (
            "(component)".to_owned(),
            "it is for another world than mapwasm:job; start from `mapwasm new`",
        ),
        (
            component_importing("mapwasm:job/host@0.7.0"),
            "it is for version 0.7.0 of the contract, and this mapwasm has 0.1; rebuild",
        ),
        (
            component_importing("wasi:http/types@0.2.3"),
            "it imports wasi:http/types@0.2.3, which the sandbox does not grant; remove",
        ),
    ] {
        TestEnvironment::with_input(wat::parse_str(text).unwrap())
            .run_cli("inspect in")
            .assert_failure(1, message);
    }
}

#[test]
fn check_accepts_a_generator() {
    let result = TestEnvironment::new().run_cli(&format!(
        "check {} -Drows=1000000000 --sample 10K",
        get_job_path("teragen").display()
    ));
    assert_eq!(result.stdout_text(), "4 runs gave the same 10.1 KiB of output\n");
}

#[test]
fn bash_completes_a_command() {
    let script = "source <(mapwasm completions bash); COMP_WORDS=(mapwasm ins); COMP_CWORD=1
        _mapwasm mapwasm ins mapwasm; echo $COMPREPLY";
    assert_eq!(
        CommandResult::from(
            create_build_environment()
                .create_command("bash")
                .args(["-c", script])
                .output()
                .unwrap()
        )
        .stdout_text(),
        "inspect\n"
    );
}
