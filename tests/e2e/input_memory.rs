//! Peak memory while reading long records.

use crate::harness::TestEnvironment;

/// The default of `--max-record-size`, in MiB.
const RECORD_LIMIT: u64 = 64;

#[test]
fn short_records_after_a_long_one_stay_within_the_budget() {
    let long_row = format!("Oslo,1,{}\n", "x".repeat(17_000_000));
    let env = TestEnvironment::with_input(
        "city,units,note\n".to_owned() + &long_row + &"Rome,1,\n".repeat(5_000_000),
    );
    env.run_shell("gzip -1 < in > in.gz; mkfifo pipe");
    let mut pipe_writer = env.create_command("cp").args(["in", "pipe"]).spawn().unwrap();
    for job in ["grep -Dpattern=Oslo pipe", "grep -Dpattern=Oslo in.gz", "sales in"] {
        let (result, peak) = env.run_job_measuring_memory(&format!("{job} --memory 512M"));
        assert!(result.get_counter("Map input records") > 5_000_000);
        assert!(peak < 512, "{job} used {peak} MiB");
    }
    assert!(pipe_writer.wait().unwrap().success());
}

#[test]
fn a_malformed_row_is_refused_within_twice_the_record_limit() {
    let commas = ",".repeat(60_000_000);
    for (row, message) in [
        (commas.clone(), "row 2: it has 60000001 fields"),
        (format!("\"Oslo\"{commas}"), "row 2: it has 60000001 fields"),
        ("\"Oslo,1\n".to_owned() + &"a,1\n".repeat(25_000_000), "a quote that is not closed"),
    ] {
        let env = TestEnvironment::with_input(format!("city,units\n{row}\n"));
        // Compiling the job would count towards the peak.
        env.write("header", "city,units\n");
        env.run_job("sales --memory 16M header").assert_success();
        let (result, peak) = env.run_job_measuring_memory("sales --memory 16M in");
        result.assert_failure(1, message);
        assert!(peak < 2 * RECORD_LIMIT, "{message}: used {peak} MiB");
    }
}
