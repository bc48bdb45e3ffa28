//! Groups each user's requests into visits. Reads log lines, `USER UNIX_TIME URL`, in any order,
//! and writes a line for each visit: the user, its start, its length in seconds and its requests.

use mapwasm_sdk::prelude::*;

#[job]
fn sessions(
    /// A pause of more than this many seconds starts a new visit.
    #[default(1800)]
    gap: u64,
) -> Job {
    let reduce = move |user: &[u8], times: Values<_>, out: &mut Emitter<_, _>| {
        split_visits(gap, user, times, out)
    };
    lines().map(parse_request).group_by_first().reduce(reduce).write()
}

#[derive(Data)]
struct Visit {
    start: u64,
    seconds: u64,
    requests: u64,
}

fn parse_request(line: Record, out: &mut Emitter<(&[u8], u64), ()>) -> Result {
    let mut words = line.words();
    match (words.next(), words.next().map(parse)) {
        (Some(user), Some(Ok(time))) => out.emit((user, time), ()),
        (None, _) => {}
        _ => {
            out.count("malformed lines", 1);
            out.write_to("malformed", line.bytes(), ());
        }
    }
    Ok(())
}

fn split_visits(
    gap: u64,
    user: &[u8],
    times: Values<(u64, ())>,
    out: &mut Emitter<&[u8], Visit>,
) -> Result {
    let mut times = times.map(|(time, ())| time).peekable();
    while let Some(start) = times.next() {
        let (mut end, mut requests) = (start, 1);
        while let Some(time) = times.next_if(|time| time - end <= gap) {
            (end, requests) = (time, requests + 1);
        }
        out.emit(user, Visit { start, seconds: end - start, requests });
    }
    Ok(())
}
