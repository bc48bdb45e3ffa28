//! A running server, and the commands of its tenants.

use crate::harness::{CommandResult, TestEnvironment, get_job_path, wait_until};
use serde_json::Value;
use std::fs::{self, File};
use std::process::{Child, Stdio};

pub struct TestServer {
    /// Has `state`, `log`, and each local root under its tenant's name.
    pub environment: TestEnvironment,
    pub process: Child,
    pub url: String,
}

impl TestServer {
    pub fn start(flags: &str) -> Self {
        Self::start_in(TestEnvironment::new(), flags)
    }

    pub fn start_in(environment: TestEnvironment, flags: &str) -> Self {
        let (process, url) = spawn_server(&environment, &format!("--listen 127.0.0.1:0 {flags}"));
        Self { environment, process, url }
    }

    pub fn restart(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
        (self.process, _) =
            spawn_server(&self.environment, &format!("--listen {}", self.address()));
    }

    pub fn address(&self) -> &str {
        self.url.split_once("//").unwrap().1
    }

    /// Returns the tenant's client environment. The root has `/in`, and is local unless `flags` name one.
    pub fn add_tenant(&self, name: &str, flags: &str) -> TestEnvironment {
        let root = if flags.contains("--root") { String::new() } else { format!("--root {name}") };
        let token = self
            .run_tenant_command(&format!("add {name} {root} {flags}"))
            .stdout_text()
            .trim()
            .to_owned();
        let client = self.create_client(&token);
        client.run_fs("put in /in").assert_success();
        client
    }

    pub fn create_client(&self, token: &str) -> TestEnvironment {
        let mut client = TestEnvironment::with_input("b a b\n");
        client.variables = vec![
            ("MAPWASM_SERVER".into(), self.url.clone()),
            ("MAPWASM_TOKEN".into(), token.into()),
            ("SSL_CERT_FILE".into(), self.environment.path("cert.pem").display().to_string()),
        ];
        client
    }

    pub fn run_tenant_command(&self, line: &str) -> CommandResult {
        self.environment.run_cli(&format!("tenant {line} --state state"))
    }

    pub fn list_worker_pids(&self) -> Vec<String> {
        let listed = self.environment.run_shell(&format!("pgrep -P {} || true", self.process.id()));
        String::from_utf8(listed).unwrap().lines().map(str::to_owned).collect()
    }
}

pub fn spawn_server(environment: &TestEnvironment, flags: &str) -> (Child, String) {
    let (mut command, log) =
        (environment.create_mapwasm_command(), File::create(environment.path("log")).unwrap());
    let mut process = command
        .args(["serve", "--state", "state"])
        .args(flags.split_whitespace())
        .stderr(log)
        .spawn()
        .unwrap();
    let mut url = None;
    wait_until(|| {
        let log = fs::read_to_string(environment.path("log")).unwrap();
        assert!(process.try_wait().unwrap().is_none(), "{log}");
        url = log
            .lines()
            .flat_map(serde_json::from_str::<Value>)
            .find_map(|line| line["url"].as_str().map(str::to_owned));
        url.is_some()
    });
    (process, url.unwrap())
}

impl Drop for TestServer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A tenant's commands.
impl TestEnvironment {
    pub fn spawn_submit(&self, line: &str) -> Child {
        let (name, arguments) = line.split_once(' ').unwrap();
        let mut command = self.create_mapwasm_command();
        command.arg("submit").arg(get_job_path(name)).args(arguments.split_whitespace());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn submit(&self, line: &str) -> CommandResult {
        self.spawn_submit(line).wait_with_output().unwrap().into()
    }

    /// Returns the status and the body.
    pub fn curl(&self, path: &str, flags: &str) -> (u16, String) {
        let script = format!(
            r#"curl -s -w '%{{http_code}}' -H "Authorization: Bearer $MAPWASM_TOKEN" {flags} "$MAPWASM_SERVER{path}""#
        );
        let mut body = String::from_utf8(self.run_shell(&script)).unwrap();
        (body.split_off(body.len() - 3).parse().unwrap(), body)
    }

    pub fn get_job(&self, id: u32) -> Value {
        serde_json::from_str(&self.curl(&format!("/v1/jobs/{id}"), "").1).unwrap()
    }

    pub fn wait_for_status(&self, id: u32, status: &str) {
        wait_until(|| self.get_job(id)["status"] == status);
    }

    /// Starts a job that runs until it is stopped.
    pub fn start_endless_job(&self, id: u32, flags: &str) {
        assert_eq!(
            self.submit(&format!("rogue -Dact=spin /in /endless{id} --detach {flags}"))
                .stdout_text(),
            format!("{id}\n")
        );
        wait_until(|| self.get_job(id)["progress"]["phase"] == "map");
    }
}
