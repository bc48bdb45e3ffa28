use super::fixture::TestServer;
use crate::harness::generate_prose;
use std::io::{Read, Write};
use std::net::TcpStream;

#[test]
fn a_flag_can_only_lower_a_limit() {
    let server = TestServer::start("");
    let alice = server
        .add_tenant("alice", "--memory 256M --threads 2 --run-time 1h --spill 1G --stored 1G");
    for (flag, message) in [
        ("--memory 257M", "--memory is above your quota of memory, 256 MiB"),
        ("--threads 3", "quota of threads, 2"),
        ("--max-time 2h", "quota of run time, 1h"),
        ("--max-spill 2G", "quota of spilled bytes, 1 GiB"),
        ("--max-data 3G", "quota of stored and spilled bytes, 2 GiB"),
        ("--max-stack 2M", "--max-stack can only be lowered"),
        ("--timeout 11m", "--timeout can only be lowered"),
    ] {
        alice.submit(&format!("sort /in /out {flag}")).assert_failure(1, message);
    }
    alice
        .submit("sort /in /out --split-size 1")
        .assert_failure(2, "--split-size is at least 1 MiB");
    alice.submit("sort /in /out --spill-dir /tmp").assert_failure(2, "drop --spill-dir");
    assert_eq!(alice.run_cli("jobs").stdout_text().lines().count(), 1);
    alice
        .submit("rogue -Dact=spin /in /out --timeout 100ms")
        .assert_failure(1, "on this server, --timeout is limited to its default");
    alice
        .submit("wordcount /in /out --max-compile-time 1ns")
        .assert_failure(1, "--max-compile-time is limited to its default");
    alice
        .submit("sort /in /out --max-record-size 2")
        .assert_failure(1, "--max-record-size is limited to its default");
}

#[test]
fn a_job_stops_at_its_tenants_run_time_spill_and_stored_bytes() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "--spill 4M --stored 6M --memory 64M");
    alice
        .submit("rogue -Dact=endless-emit /in /out")
        .assert_failure(1, "spilled its 4 MiB; raise --max-spill")
        .assert_failure(1, "on this server, --max-spill is limited to your quota");
    alice.submit("rogue -Dact=endless-named /in /out").assert_failure(1, "spilled its 4 MiB");
    alice
        .submit("rogue -Dact=endless-output /in /out")
        .assert_failure(1, "your quota of stored bytes, 6 MiB");
    alice.submit("teragen -Drows=40000 /first").assert_success();
    alice.submit("teragen -Drows=40000 /second").assert_failure(1, "your quota of stored bytes");
    alice.run_fs("rm -r /first").assert_success();
    alice.submit("teragen -Drows=40000 /second").assert_success();
    server.run_tenant_command("set alice --run-time 300ms").assert_success();
    alice
        .submit("rogue -Dact=spin /in /out")
        .assert_failure(1, "took over 300ms; raise --max-time")
        .assert_failure(1, "on this server, --max-time is limited to your quota");
    assert_eq!(
        server.environment.run_shell("ls -A alice; ls -A state/tenants/alice/scratch"),
        b"in\nsecond\n"
    );
}

#[test]
fn an_upload_that_exceeds_a_quota_or_is_aborted_leaves_nothing() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "--upload 3M --stored 5M");
    alice.run_shell("truncate -s 200M huge; truncate -s 2800K large");
    alice.run_fs("put huge /huge").assert_failure(1, "larger than your quota for an upload, 3 MiB");
    alice.run_fs("put large /.hidden").assert_success();
    alice.run_fs("put large /large").assert_failure(1, "your quota of stored bytes, 5 MiB");
    let mut aborted = TcpStream::connect(server.address()).unwrap();
    let token = &alice.variables[1].1;
    write!(aborted, "PUT /v1/file?path=half HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: 9\r\n\r\nhalf").unwrap();
    crate::harness::wait_until(|| server.environment.path("alice/.half.mapwasm").exists());
    drop(aborted);
    crate::harness::wait_until(|| server.environment.run_shell("ls -A alice") == b".hidden\nin\n");
}

#[test]
fn requests_over_the_rate_are_refused_and_the_client_retries_them() {
    let server = TestServer::start("");
    let (alice, bob) = (server.add_tenant("alice", ""), server.add_tenant("bob", ""));
    server.run_tenant_command("set alice --rate 10").assert_success();
    let (_, responses) = alice.curl("/v1/jobs?n=[1-200]", "");
    assert!(responses.contains("you are over your quota of requests, 10 in a second"));
    assert_eq!(bob.curl("/v1/jobs", "").0, 200);
    (0..8).for_each(|number| alice.write(&format!("dir/{number}"), generate_prose(number + 1)));
    alice.write("dir/_SUCCESS", "a manifest");
    alice.run_fs("put dir /dir").assert_success();
    assert!(server.environment.read_files("alice/dir") == alice.read_files("dir"));
}

#[test]
fn slow_and_oversized_requests_are_rejected() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "");
    let head = format!(
        "POST /v1/jobs HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length:",
        alice.variables[1].1
    );
    let requests = [
        "GET /health HT".to_owned(),
        format!("{head} 9\r\n\r\n{{"),
        format!("{head} 999999999\r\n\r\n"),
    ];
    let sockets = requests.map(|request| {
        let mut socket = TcpStream::connect(server.address()).unwrap();
        socket.write_all(request.as_bytes()).map(|()| socket).unwrap()
    });
    for (mut socket, expected) in sockets.into_iter().zip(["", "HTTP/1.1 408", "HTTP/1.1 413"]) {
        let mut response = String::new();
        socket.set_read_timeout(Some(std::time::Duration::from_secs(100))).unwrap();
        socket.read_to_string(&mut response).unwrap();
        assert!(response.starts_with(expected), "{response}");
    }
}

#[test]
fn a_long_job_and_a_full_queue_do_not_delay_another_tenant() {
    let server = TestServer::start("--memory 1G");
    let (alice, bob) = (server.add_tenant("alice", "--queued 3"), server.add_tenant("bob", ""));
    alice.start_endless_job(1, "");
    (0..3).for_each(|_| _ = alice.submit("rogue -Dact=spin /in /more --detach").assert_success());
    alice.submit("sort /in /out").assert_failure(1, "your quota of queued jobs, 3");
    bob.submit("sort /in /out").assert_success();
    assert_eq!(
        (&alice.get_job(1)["status"], &alice.get_job(2)["status"]),
        (&"running".into(), &"queued".into())
    );
}

#[test]
fn when_memory_is_exhausted_the_tenant_with_the_least_weighted_usage_runs_next() {
    let server = TestServer::start("--memory 256M");
    let [blocker, light, heavy] = [("blocker", 1), ("light", 1), ("heavy", 3)]
        .map(|(name, weight)| server.add_tenant(name, &format!("--memory 256M --weight {weight}")));
    for tenant in [&light, &heavy] {
        tenant.submit("rogue -Dact=spin /in /out --max-time 100ms").assert_failure(1, "took over");
    }
    blocker.start_endless_job(1, "");
    for tenant in [&light, &heavy] {
        (0..12).for_each(|_| {
            _ = tenant
                .submit("rogue -Dact=spin /in /out --max-time 300ms --detach")
                .assert_success()
        });
    }
    assert_eq!(server.list_worker_pids().len(), 1);
    blocker.run_cli("kill 1").assert_success();
    heavy.wait_for_status(13, "failed");
    let ended = light.run_cli("jobs").stdout_text().matches("failed").count();
    assert!((2..=9).contains(&ended), "{ended}");
}

#[test]
fn a_queued_job_fails_if_its_quota_is_lowered_and_the_next_job_runs() {
    let server = TestServer::start("");
    let alice = server.add_tenant("alice", "--threads 2");
    alice.start_endless_job(1, "");
    alice.submit("sort /in /wide --threads 2 --detach").assert_success();
    alice.submit("sort /in /narrow --threads 1 --detach").assert_success();
    server.run_tenant_command("set alice --threads 1").assert_success();
    alice.run_cli("logs 2 --follow").assert_failure(1, "above your quota of threads, 1");
    alice.run_cli("kill 1").assert_success();
    alice.wait_for_status(3, "succeeded");
}
