use super::fixture::TestServer;
use crate::harness::{CommandResult, TestEnvironment, generate_prose};
use crate::servers::{HDFS, S3};
use serde_json::Value;

#[test]
fn submit_writes_the_same_output_as_run_on_every_kind_of_root() {
    for (environment, root) in [
        (TestEnvironment::new(), "local"),
        (HDFS.create_environment(), "hdfs:///tenant"),
        (S3.create_environment(), "s3://test/tenant"),
    ] {
        let server = TestServer::start_in(environment, "");
        let alice = server.add_tenant("alice", &format!("--root {root}"));
        alice.write("books/a.txt", generate_prose(30_000));
        alice.write("books/deep/b.txt", generate_prose(10));
        alice.run_fs("put books /books").assert_success();
        let flags = "-Dpattern=[a-z]+= -Dpattern=[a-z]+ --separator \\x01 --compress gzip --memory 16M --no-combine";
        let result =
            alice.submit(&format!("grep {flags} /books/*.txt books/deep /out --stats stats"));
        let expected = alice.run_job(&format!("grep {flags} books"));
        assert_eq!(
            result.get_counter("Map output records"),
            expected.get_counter("Map output records")
        );
        assert!(String::from_utf8(alice.run_shell("cat stats")).unwrap().contains("heaviest_keys"));
        alice.run_fs("get /out fetched").assert_success();
        expected.assert_files(&alice.read_files("fetched"));

        alice.submit("sort /in /out").assert_failure(1, "the output /out already exists");
        alice.submit("wordcount /in /out --overwrite").assert_success();
        alice.run_fs("put fetched /copy").assert_success();
        alice.run_fs("rm -r /books /in").assert_success();
        assert_eq!(alice.run_fs("cat /out").stdout_text(), "a\t1\nb\t2\n");
        assert_eq!(alice.run_fs("ls /copy").stdout_text().lines().count(), 2);
        alice.run_fs("ls /../..").assert_failure(1, "leads out of your root");
    }
}

#[test]
fn submit_exits_with_the_jobs_status_and_the_log_is_kept() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    let result = alice.submit("probe -Djob=print-lines /in /out");
    // A slow run also prints its progress.
    let (log, _stats) = result.assert_success().stderr.split_once("Finished in").unwrap();
    assert_eq!(log.lines().filter(|&line| line == "saw b a b").count(), 1, "{log}");
    alice.submit("helloworld /in /failed").assert_failure(1, "in /in, line 1: b a b");
    alice.submit("grep /in /misused").assert_failure(2, "the job needs -D pattern=VALUE");
    assert!(alice.run_cli("logs 1").stdout_text().starts_with("saw b a b\nFinished in"));
    assert!(alice.run_cli("logs 2").stdout_text().starts_with("error: expected two fields"));
    alice.run_cli("logs 2 --follow").assert_failure(1, "expected two fields");
    alice.submit("sort /in /in /in /in /in /in /many").assert_success();
    assert!(alice.run_cli("jobs").stdout_text().ends_with("sort.wasm /in /in /in ... /many\n"));
    alice.run_cli("logs 9").assert_failure(1, "you have no job 9");
    let listed = alice.run_cli("jobs");
    let statuses = listed.stdout_text().lines().map(|line| line.split_whitespace().nth(1).unwrap());
    assert!(statuses.eq(["STATUS", "succeeded", "failed", "failed", "succeeded"]));
}

#[test]
fn kill_and_ctrl_c_end_a_job_and_leave_nothing() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    alice.start_endless_job(1, "");
    alice.submit("sort /in /queued --detach").assert_success();
    alice.run_cli("kill 2").assert_success();
    alice.run_cli("kill 1").assert_success();
    alice.run_cli("logs 1 -f").assert_failure(1, "the job was killed");

    let attached = alice.spawn_submit("rogue -Dact=spin /in /out");
    alice.wait_for_status(3, "running");
    alice.run_shell(&format!("kill -INT {}", attached.id()));
    CommandResult::from(attached.wait_with_output().unwrap()).assert_failure(130, "interrupted");
    assert_eq!(alice.get_job(3)["status"], "killed");
    assert_eq!(server.environment.run_shell("ls -A alice"), b"in\n");
    assert!(server.list_worker_pids().is_empty());
}

#[test]
fn the_api_matches_its_openapi_description() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    let description: Value = serde_json::from_str(&alice.curl("/v1/openapi.json", "").1).unwrap();
    assert_eq!(description["paths"].as_object().unwrap().len(), 10);
    let schemas = description["components"]["schemas"].as_object().unwrap();
    assert_eq!(
        Vec::from_iter(schemas.keys().map(String::as_str)).join(" "),
        "Counters Entry Failure HeavyKey Job Kind PartSize PhaseTime Problem Progress Skew Span Stats Status Submission Unit"
    );
    for name in description.to_string().split("#/components/schemas/").skip(1) {
        assert!(
            description["components"]["schemas"][name.split('"').next().unwrap()].is_object(),
            "{name}"
        );
    }

    let wasm = crate::harness::get_job_path("wordcount").display().to_string();
    let digest =
        String::from_utf8(alice.run_shell(&format!("sha256sum {wasm}"))).unwrap()[..64].to_owned();
    let body = format!(
        r#"-d '{{"component": "{digest}", "name": "n", "paths": ["/in", "/out"], "key": "k"}}'"#
    );
    assert_eq!(alice.curl("/v1/jobs", &body).0, 424);
    assert_eq!(alice.curl(&format!("/v1/components/{digest}"), "-T in").0, 400);
    assert_eq!(alice.curl(&format!("/v1/components/{digest}"), &format!("-T {wasm}")).0, 204);
    for _retry in 0..2 {
        assert!(
            matches!(alice.curl("/v1/jobs", &body), (201, job) if job.starts_with(r#"{"id":1,"#))
        );
    }
    assert!(alice.curl("/v1/jobs/1?wait=10000", "").1.contains(r#""status":"succeeded""#));
    assert_eq!(
        alice.curl("/v1/file?path=out/part-r-00000&start=4&end=99", ""),
        (200, "b\t2\n".into())
    );
    assert_eq!(alice.curl("/v1/file?path=in", "-T in").0, 409);
    for (path, flags, status) in [
        ("/v1/jobs", "-d {", 400),
        ("/v1/jobs/x", "", 400),
        ("/v1/stat", "", 400),
        ("/v2", "", 404),
    ] {
        assert!(
            matches!(alice.curl(path, flags), (code, problem) if code == status && problem.starts_with(r#"{"error":"#)),
            "{path}"
        );
    }
}

#[test]
fn the_operator_has_a_health_check_and_metrics_that_tenants_cannot_read() {
    let server = TestServer::start("");
    let mut alice = server.add_tenant("alice", "");
    alice.submit("sort /in /out").assert_success();
    assert_eq!(alice.curl("/health", ""), (200, "ok\n".into()));
    assert_eq!(alice.curl("/metrics", "").0, 401);
    alice.variables[1].1 =
        String::from_utf8(server.environment.run_shell("cat state/metrics-token")).unwrap();
    assert!(
        alice
            .curl("/metrics", "")
            .1
            .contains("mapwasm_jobs{tenant=\"alice\",status=\"succeeded\"} 1\n")
    );
    assert_eq!(alice.curl("/v1/jobs", "").0, 401);
    server.environment.run_shell(
        r#"grep -q '"landlock":true' log; grep -q '"job ended","tenant":"alice","job":1' log"#,
    );
}

#[test]
fn any_address_but_loopback_needs_tls() {
    let environment = TestEnvironment::new();
    environment
        .run_cli("serve --state state --listen 192.0.2.1:1")
        .assert_failure(2, "add --tls-cert and --tls-key");
    environment.run_shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");
    let server = TestServer::start_in(environment, "--tls-cert cert.pem --tls-key key.pem");
    let mut alice = server.add_tenant("alice", "");
    assert!(server.url.starts_with("https://"));
    alice.submit("sort /in /out").assert_success();
    alice.variables.pop();
    alice.run_cli("jobs").assert_failure(1, "certificate");
    alice.variables[0].1 = "http://server.invalid".into();
    alice.run_cli("jobs").assert_failure(2, "would get your token unencrypted");
}

#[test]
fn the_page_shows_a_tenants_jobs_in_a_browser_and_cancels_one() {
    let server = TestServer::start("");
    let (alice, markup) = (server.add_tenant("alice", ""), "<img/src=x/onerror=alert(1)>");
    alice.write("text", generate_prose(3000) + &format!("{markup} ").repeat(2000));
    alice.write("markup", markup);
    alice.run_fs("put text markup /").assert_success();
    alice.submit("wordcount --no-combine --reducers 5 /text /counts").assert_success();
    alice.submit("probe -Djob=print-lines /markup /<b>bold</b>").assert_success();
    alice.submit("helloworld /markup /failed").assert_failure(1, markup);
    alice.start_endless_job(4, "");
    alice.submit("sort /in /sorted --detach").assert_success();
    alice.run_browser_test("server", &[markup]);
    assert_eq!(alice.get_job(4)["status"], "killed");
}
