//! Violates the contract or a limit in the way that `-D act=NAME` selects. It uses the generated
//! bindings directly, because the SDK prevents most violations.

#![cfg(target_family = "wasm")]

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../../../wit" });

    use super::Rogue;
    export!(Rogue);
}

use bindings::mapwasm::job::{host, types::*};
use std::{hint::black_box, sync::OnceLock, time::Duration};

pub struct Rogue;

/// The values of `act` and `target`.
static ARGUMENTS: OnceLock<Vec<String>> = OnceLock::new();

fn get_violation() -> &'static str {
    &ARGUMENTS.get().expect("configured")[0]
}

fn get_target() -> &'static str {
    &ARGUMENTS.get().expect("configured")[1]
}

const TEXT: Field = Field { kind: Kind::Text, descending: false, bare: true };
const NUMBER: Field = Field { kind: Kind::Uint64, descending: false, bare: false };

fn create_layout(key: Field) -> PairLayout {
    PairLayout { key: vec![key], value: Vec::new() }
}

fn create_plan(violation: &str) -> Plan {
    let shuffle = Shuffle {
        key: vec![if violation == "short-key" { NUMBER } else { TEXT }],
        group_fields: if violation == "too-many-group-fields" { 2 } else { 1 },
        combines: false,
        partitioner: if violation.contains("part") {
            Partitioner::Custom
        } else {
            Partitioner::Hash
        },
        parts: Parts {
            count: if violation == "a-billion-reducers" { 1_000_000_000 } else { 2 },
            fixed: false,
        },
        reducer: if violation.starts_with("reducer") {
            Reducer::Independent
        } else {
            Reducer::Absent
        },
    };
    let shuffle = (!violation.ends_with("output")).then_some(shuffle);
    let stage = Stage { independent_records: true, shuffle, repeat: None };
    Plan {
        source: Source::Files(vec![Input { label: String::new(), format: Format::Lines }]),
        stages: if violation == "no-stages" { Vec::new() } else { vec![stage] },
        output: Output {
            layout: create_layout(if violation == "short-output" { NUMBER } else { TEXT }),
            separator: "\t".into(),
            terminator: "\n".into(),
        },
    }
}

fn emit_key(text: impl AsRef<[u8]>) {
    let text = text.as_ref();
    host::emit(text, &[text.len() as u32; 2], &[]);
}

fn repeat_forever(mut step: impl FnMut(u64)) {
    (0..u64::MAX).for_each(|count| step(black_box(count)));
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn report_attempt<T>(attempt: std::io::Result<T>) {
    host::fail(if attempt.is_ok() { "it succeeded" } else { "it was refused" }, None);
}

/// Emits and writes batches that are mostly valid, with arbitrary fields.
fn fuzz(seed: u64) {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
    let mut draw_below = |bound: u32| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as u32 % bound
    };
    for _ in 0..draw_below(4) {
        let (mut data, mut ends) = (Vec::new(), Vec::new());
        for _ in 0..2 * draw_below(4) + u32::from(draw_below(30) == 0) {
            data.extend((0..draw_below(9)).map(|_| [0, 0, 0, 1, 0xFF][draw_below(5) as usize]));
            ends.push(if draw_below(40) == 0 {
                draw_below(u32::MAX) >> draw_below(32)
            } else {
                data.len() as u32
            });
        }
        if draw_below(2) == 0 {
            host::emit(&data, &ends, &vec![draw_below(3); usize::from(draw_below(20) == 0)]);
        } else {
            let mut fields = || (0..draw_below(3)).map(|_| create_field(draw_below(36))).collect();
            host::write("fuzzed", &PairLayout { key: fields(), value: fields() }, &data, &ends);
        }
    }
}

fn create_field(number: u32) -> Field {
    use Kind::*;
    let kind = [Text, Binary, Boolean, Int32, Int64, Uint32, Uint64, Float32, Float64]
        [number as usize % 9];
    Field { kind, descending: number / 9 % 2 == 1, bare: number == 18 }
}

fn misbehave(violation: &str, target: &str) {
    match violation {
        "spin" => repeat_forever(|_| {}),
        "sleep" => repeat_forever(|_| std::thread::sleep(Duration::from_secs(86_400))),
        "grow" => repeat_forever(|_| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        "recurse" => _ = recurse(0),
        "exit" => std::process::exit(0),
        "abort" => std::process::abort(),
        "endless-emit" | "endless-output" => repeat_forever(|_| emit_key([b'x'; 60_000])),
        "endless-named" => repeat_forever(|_| {
            host::write("log", &create_layout(TEXT), &[b'x'; 60_000], &[60_000; 2])
        }),
        "endless-empty-emit" => repeat_forever(|_| host::emit(&[], &[], &[])),
        "endless-counting" => repeat_forever(|_| host::count("same", 1)),
        "endless-printing" => repeat_forever(|count| println!("{count}")),
        "many-handles" => repeat_forever(|_| std::mem::forget(wasip2::cli::stdout::get_stdout())),
        "much-randomness" => _ = wasip2::random::random::get_random_bytes(60 << 20),
        "fuzz" => fuzz(target.parse().expect("a seed")),
        "huge-batch" => emit_key(vec![0; 200 << 20]),
        "many-counters" => repeat_forever(|count| host::count(&count.to_string(), 1)),
        "long-counter" => host::count(&"n".repeat(10_000), 1),
        "many-names" => repeat_forever(|count| {
            host::write(&count.to_string(), &create_layout(TEXT), b"x", &[1, 1])
        }),
        "escapes" => {
            eprintln!("\x1b]0;title\x07");
            host::fail("\x1b[2J\u{202E}", None);
        }
        "long-message" => host::fail(&"no".repeat(1 << 20), Some(u32::MAX)),
        "offsets-past-the-end" => host::emit(b"ab", &[1, u32::MAX], &[]),
        "decreasing-offsets" => host::emit(b"ab", &[2, 1, 2, 2], &[]),
        "key-without-value" => host::emit(b"ab", &[2], &[]),
        "short-key" | "short-output" => emit_key("abc"),
        "partition-out-of-range" => host::emit(b"ab", &[2, 2], &[7]),
        "too-few-parts" => host::emit(b"ab", &[2, 2], &[]),
        "name" => host::write(target, &create_layout(TEXT), b"x", &[1, 1]),
        "values-in-a-mapper" => _ = host::more_values(),
        "read-file" => report_attempt(std::fs::read(target)),
        "write-file" => report_attempt(std::fs::write(target, "changed")),
        "list-root" => report_attempt(std::fs::read_dir("/")),
        "side-file" => {
            report_attempt(host::read_side_file(target, 0, 100).map_err(std::io::Error::other))
        }
        "connect" => report_attempt(std::net::TcpStream::connect(target)),
        "listen" => report_attempt(std::net::TcpListener::bind("127.0.0.1:0")),
        "look-up" => report_attempt(std::net::ToSocketAddrs::to_socket_addrs("localhost:1")),
        "environment" => {
            let entry_count = std::env::vars().count()
                + std::env::args().count()
                + std::io::stdin().lines().count();
            host::fail(&format!("it found {entry_count} entries"), None);
        }
        _ => emit_key("key"),
    }
}

impl bindings::Guest for Rogue {
    fn parameters() -> Vec<Parameter> {
        let declare = |name: &str| Parameter {
            name: name.into(),
            type_name: "text".into(),
            help: String::new(),
            default: Some(String::new()),
        };
        vec![declare("act"), declare("target")]
    }

    fn configure(arguments: Vec<String>) -> Result<Plan, String> {
        ARGUMENTS.get_or_init(|| arguments);
        match get_violation() {
            "spin-in-configure" => repeat_forever(|_| {}),
            "emit-in-configure" => emit_key("early"),
            _ => {}
        }
        let mut plan = create_plan(get_violation());
        if let (Ok(seed), Some(shuffle)) = (
            get_target().parse::<u32>(),
            &mut plan.stages.iter_mut().find_map(|stage| stage.shuffle.as_mut()),
        ) {
            shuffle.key = vec![create_field(seed % 18), create_field(seed / 18 % 18)];
            shuffle.group_fields = seed % 3;
            plan.output.layout.key = shuffle.key.clone();
        }
        Ok(plan)
    }

    fn start(_: Task) {}

    fn map(_: Records) {
        misbehave(get_violation(), get_target());
    }

    fn generate(_: u64, _: u32) {}

    fn reduce(_: Groups) {
        match get_violation() {
            "reducer-spins" => repeat_forever(|_| {}),
            _ => _ = host::more_values(),
        }
    }

    fn finish() -> u64 {
        0
    }
}
