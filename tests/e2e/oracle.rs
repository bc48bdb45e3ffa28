//! Real Hadoop runs the same work, and the files must be the same byte for byte.

use crate::harness::{TestEnvironment, generate_lines, generate_prose, generate_word};
use rand::RngExt;

const EXAMPLES: &str = "org.apache.hadoop.examples";

#[track_caller]
fn assert_matches_hadoop(env: &TestEnvironment, job: &str, class: &str, settings: &str) {
    for reducers in [1, 3] {
        let reference =
            env.run_hadoop(&format!("{class} -Dmapreduce.job.reduces={reducers} {settings} in"));
        assert!(reference.parts().iter().all(|part| !part.is_empty()));
        let actual =
            env.run_job(&format!("{job} --reducers {reducers} --split-size 20K {settings} in"));
        actual.assert_files(reference.files());
    }
}

#[test]
fn wordcount() {
    let text = [
        b"\xEF\xBB\xBFfirst\r\nnot\xFFUTF-8 nul\0byte\rv\x0Btab\n",
        generate_prose(5000).as_bytes(),
        b"last",
    ]
    .concat();
    assert_matches_hadoop(&TestEnvironment::with_input(text), "wordcount", "WordCount", "");
}

#[test]
fn sort() {
    assert_matches_hadoop(&TestEnvironment::with_input(generate_prose(5000)), "sort", "Sort", "");
}

/// Hadoop's first value is any of a key's values, so here they are all the same.
#[test]
fn helloworld() {
    let line =
        |key: String| if key == "a" { String::new() } else { format!("of {key},{key},more") };
    let env =
        TestEnvironment::with_input(generate_lines(5000, |random| line(generate_word(random))));
    assert_matches_hadoop(&env, "helloworld", "HelloWorld", "");
}

#[test]
fn keys_of_each_type_get_hadoops_order_and_parts() {
    let ints = generate_lines(2000, |random| {
        (random.random::<i32>() >> random.random_range(0..32)).to_string()
    });
    let longs = generate_lines(2000, |random| {
        (random.random::<i64>() >> random.random_range(0..64)).to_string()
    });
    let floats = generate_lines(2000, |random| {
        (f64::from(random.random_range(-99_999..99_999)) / 100.0).to_string()
    });
    let floats = floats + "Infinity\n-Infinity\n";
    for (job, text) in
        [("int", ints), ("long", longs), ("float", floats), ("binary", generate_prose(500))]
    {
        assert_matches_hadoop(
            &TestEnvironment::with_input(text),
            "probe",
            "Keys",
            &format!("-Djob={job}-keys"),
        );
    }
}

#[test]
fn secondarysort() {
    let pair = |first: i32, second: i32| {
        if second == 0 { format!("{first}") } else { format!("{first} {second}") }
    };
    let env = TestEnvironment::with_input(generate_lines(5000, |random| {
        pair(random.random_range(-50..50), random.random_range(-90..90))
    }));
    assert_matches_hadoop(&env, "secondarysort", &format!("{EXAMPLES}.SecondarySort"), "");
}

#[test]
fn inverted_index() {
    let env = TestEnvironment::new();
    for (index, name) in ["b.txt", "a.txt", "a.txt.old", "c"].iter().enumerate() {
        env.write(&format!("in/{name}"), generate_prose(600 + index));
    }
    assert_matches_hadoop(&env, "inverted-index", "InvertedIndex", "");
}

#[test]
fn sessions() {
    let log = generate_lines(8000, |random| {
        format!("{} {} /page", generate_word(random), random.random_range(0..100_000))
    });
    assert_matches_hadoop(&TestEnvironment::with_input(log), "sessions", "Sessions", "-Dgap=600");
}

#[test]
fn grep() {
    let env = TestEnvironment::with_input(generate_prose(5000));
    let reference = env.run_hadoop("Grep -Dpattern=[a-zR]+ing[0-9]? in");
    assert!(reference.output_text().lines().count() > 10);
    env.run_job("grep -Dpattern=[a-zR]+ing[0-9]? --split-size 20K in")
        .assert_files(reference.files());
}

#[test]
fn top_words_at_any_thread_count() {
    let env = TestEnvironment::with_input(generate_prose(20_000));
    let reference = env.run_hadoop("TopWords -Dcount=500 in");
    for threads in [1, 2, 7] {
        let actual =
            env.run_job(&format!("top-words -Dcount=500 --split-size 20K --threads {threads} in"));
        actual.assert_files(reference.files());
    }
}

#[test]
fn teragen_terasort_and_teravalidate() {
    let (env, tera) = (TestEnvironment::new(), format!("{EXAMPLES}.terasort.Tera"));
    let (rows, their_rows) =
        (env.run_job("teragen -Drows=260000"), env.run_hadoop(&format!("{tera}Gen 260000")));
    assert_eq!(rows.parts().len(), 2);
    assert!(rows.parts().concat() == their_rows.parts().concat());

    let sorted = env.run_job(&format!("terasort --reducers 3 {}", rows.name));
    let their_sorted = env.run_hadoop(&format!("{tera}Sort {}", their_rows.name));
    assert!(sorted.parts().concat() == their_sorted.parts().concat());

    let their_report = env.run_hadoop(&format!("{tera}Validate {}", sorted.name));
    env.run_job(&format!("teravalidate {}", sorted.name)).assert_files(their_report.files());
}
