use super::fixture::TestServer;
use crate::harness::{CommandResult, wait_until};
use std::net::TcpListener;

const OUT_OF_ROOT: &str = "leads out of your root";
const LINK_ESCAPES: &str = "a path led outside";
const NOT_IN_ROOT: &str = "is not a path in your root";

#[test]
fn no_path_leads_out_of_a_root() {
    let server = TestServer::start("");
    let (alice, bob) = (server.add_tenant("alice", ""), server.add_tenant("bob", ""));
    let bob_root = server.environment.path("bob").display().to_string();
    server.environment.run_shell(&format!(
        "cd alice; ln -s ../bob up; ln -s {bob_root}/in absolute; ln -s ../bob/none dangling; ln -s in own
         mkdir deep; ln -s ../../bob/in deep/link; mkfifo pipe"
    ));
    // Each file of Bob's is a valid side file, so only the confinement can fail a job that reads it.
    server.environment.write("bob/in", "NO,bob's secret\n");
    server
        .environment
        .run_shell("cd alice; echo 1,Ann,NO > users; echo 7,1,20 > orders; echo NO,Norway > codes");
    let join = |path: &str| {
        alice.submit(&format!("join --file={path}#countries users=users orders=orders /joined"))
    };
    join("codes").assert_success();
    assert_eq!(alice.run_fs("cat /joined").stdout_text(), "1\tAnn\tNorway\t7\t20\n");
    alice.run_fs("rm -r /joined").assert_success();

    let files = server.environment.run_shell("find bob");
    for (path, input_error, side_file_error) in [
        ("../bob/in", OUT_OF_ROOT, OUT_OF_ROOT),
        ("/deep/../../bob/in", OUT_OF_ROOT, OUT_OF_ROOT),
        ("up/in", LINK_ESCAPES, LINK_ESCAPES),
        ("absolute", LINK_ESCAPES, LINK_ESCAPES),
        ("deep/link", LINK_ESCAPES, LINK_ESCAPES),
        ("u*/in", LINK_ESCAPES, "does not exist"),
        ("deep", "/deep/link", "is a directory"),
        ("pipe", "is not a", "is not a"),
        ("-", NOT_IN_ROOT, NOT_IN_ROOT),
        (&format!("file://{bob_root}/in"), NOT_IN_ROOT, NOT_IN_ROOT),
        (&format!("{bob_root}/in"), "does not exist", "does not exist"),
    ] {
        for (result, expected) in [
            (join(path), side_file_error),
            (alice.submit(&format!("sort {path} /out")), input_error),
        ] {
            assert!(matches!(result.status, Some(1 | 2)), "{path}: {}", result.stderr);
            assert!(result.stderr.contains(expected), "{path}: {}", result.stderr);
        }
        assert!(matches!(alice.curl(&format!("/v1/file?path={path}"), "").0, 400 | 404), "{path}");
    }
    for path in ["up/new", "../bob/new", "/", "up/in", ".out.mapwasm/staged/x"] {
        assert_ne!(alice.submit(&format!("sort /in {path} --overwrite")).status, Some(0), "{path}");
        assert!(
            alice.curl(&format!("/v1/file?path={path}&overwrite=true"), "-T in").0 >= 400,
            "{path}"
        );
        assert_eq!(alice.curl(&format!("/v1/file?path={path}"), "-X DELETE").0, 400, "{path}");
    }
    assert_eq!(alice.curl("/v1/list?path=up", "").0, 400);
    assert_eq!(alice.curl("/v1/stat?path=up/in", ""), alice.curl("/v1/stat?path=up/none", ""));
    assert_eq!(alice.curl("/v1/stat?path=absolute", ""), alice.curl("/v1/stat?path=dangling", ""));
    assert_eq!(alice.curl("/v1/file?path=up", "-X DELETE").0, 204);
    assert_eq!(server.environment.run_shell("find bob"), files);
    assert_eq!(bob.run_fs("cat /in").stdout_text(), "NO,bob's secret\n");
    assert_eq!(alice.run_fs("cat own").stdout_text(), "b a b\n");
}

#[test]
fn a_tenant_cannot_make_the_server_connect() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("hdfs://{}/x", listener.local_addr().unwrap());
    for line in [
        format!("sort {url} /out"),
        format!("sort /in {url}"),
        format!("sort /in /out --file {url}"),
    ] {
        assert!(alice.submit(&line).stderr.contains("is not a path in your root"), "{line}");
    }
    alice.write("codes", "");
    alice.run_fs("put codes /codes").assert_success();
    alice
        .submit(&format!("join users={url} orders=/in /out --file /codes#countries"))
        .assert_failure(1, "not a path in your root");
    assert_eq!(alice.curl(&format!("/v1/stat?path={url}"), "").0, 400);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn another_tenants_jobs_and_components_are_invisible() {
    let server = TestServer::start("");
    let (alice, bob) = (server.add_tenant("alice", ""), server.add_tenant("bob", ""));
    let send_requests = || {
        [
            ("/v1/jobs", ""),
            ("/v1/jobs/1", ""),
            ("/v1/jobs/1/log", ""),
            ("/v1/jobs/1/kill", "-X POST"),
        ]
        .map(|(path, flags)| bob.curl(path, flags))
    };
    let before = send_requests();
    alice.start_endless_job(1, "");
    assert_eq!(send_requests(), before);
    let digest =
        String::from_utf8(server.environment.run_shell("ls state/tenants/alice/components"))
            .unwrap();
    let body = format!(
        r#"-d '{{"component": "{}", "name": "n", "paths": ["/in", "/out"]}}'"#,
        digest.trim()
    );
    assert_eq!(bob.curl("/v1/jobs", &body).0, 424);
    assert_eq!(bob.submit("sort /in /out --detach").stdout_text(), "1\n");
    assert_eq!(alice.get_job(1)["status"], "running");
}

#[test]
fn tokens_are_hashed_and_change_while_the_server_runs() {
    let server = TestServer::start("");
    let mut alice = server.add_tenant("alice", "");
    server.environment.run_shell(&format!(
        "! grep -r {} state log && test $(stat -c %a state) = 700",
        &alice.variables[1].1[3..]
    ));
    let rotated = server.run_tenant_command("rotate alice").stdout_text().trim().to_owned();
    alice.run_cli("jobs").assert_failure(1, "the token is missing, wrong or revoked");
    alice.variables[1].1 = rotated;
    alice.run_cli("jobs").assert_success();
    server.run_tenant_command("revoke alice").assert_success();
    alice.run_cli("jobs").assert_failure(1, "wrong or revoked");
    alice.variables[1].1.clear();
    assert_eq!(alice.curl("/v1/jobs", "").0, 401);
    assert!(server.run_tenant_command("list").stdout_text().starts_with("alice (revoked)\t/"));
}

#[test]
fn roots_cannot_overlap_each_other_or_the_state() {
    let server = TestServer::start("");
    server.add_tenant("alice", "");
    server.environment.run_shell("ln -s alice link");
    for (root, owner) in [
        ("alice/inner", "root of alice"),
        ("link", "root of alice"),
        (".", "root of alice"),
        ("state/x", "server's state"),
    ] {
        server.run_tenant_command(&format!("add bob --root {root}")).assert_failure(2, owner);
    }
    server
        .run_tenant_command("add alice --root other")
        .assert_failure(1, "there is a tenant alice already");
    server.run_tenant_command("add ../bob --root other").assert_failure(2, "a tenant's name");
    server.run_tenant_command("rotate bob").assert_failure(1, "there is no tenant bob");
}

#[test]
fn a_worker_is_confined_and_its_crash_affects_no_other_job() {
    let mut environment = crate::harness::TestEnvironment::new();
    environment.variables.push(("AWS_SECRET_ACCESS_KEY".into(), "the-servers-own".into()));
    let server = TestServer::start_in(environment, "");
    let (alice, bob) = (server.add_tenant("alice", ""), server.add_tenant("bob", ""));
    let attached = alice.spawn_submit("rogue -Dact=spin /in /out");
    wait_until(|| alice.get_job(1)["progress"]["phase"] == "map");
    let worker = server.list_worker_pids().pop().unwrap();
    bob.start_endless_job(1, "");
    alice.run_shell(&format!("grep -q 'NoNewPrivs:.1' /proc/{worker}/status; ! grep -q servers-own /proc/{worker}/environ && kill -KILL {worker}"));
    CommandResult::from(attached.wait_with_output().unwrap())
        .assert_failure(1, "the job's process died (signal: 9");
    alice
        .submit("rogue -Dact=grow --memory 128M /in /out")
        .assert_failure(1, "raise --memory")
        .assert_failure(1, "--memory is limited to your quota");
    assert_eq!(server.environment.run_shell("ls -A alice"), b"in\n");
    assert_eq!(bob.get_job(1)["status"], "running");
}
