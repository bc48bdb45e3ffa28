//! The whole programming model, as jobs that `-D case=NAME` selects. The Python and JavaScript
//! versions in `tests/conformance` must produce the same bytes.

use mapwasm_sdk::prelude::*;

#[job]
fn conformance(
    /// Which job to run.
    case: String,
    #[default(3)] limit: i64,
) -> Result<Job> {
    Ok(match case.as_str() {
        "types" => lines().map(emit_typed).sort().map(copy_typed).total_order().sort().write(),
        "positions" => {
            labelled_lines(["a", "b"]).map(emit_position).write().separator(",").terminator(";\n")
        }
        "fixed" => fixed_length(2).map(emit_position).write(),
        "whole" => whole_files().map(emit_position).write(),
        "key-values" => key_values().map(swap_fields).sort().write(),
        "columns" => columns(["b", "a"]).map(swap_fields).sort().write(),
        "secondary" => {
            let marked = side_file("marked")?;
            let map =
                move |line: Record, out: &mut Emitter<_, _>| emit_numbered(&marked, line, out);
            let grouped = lines().map(map).combine(|a, b| *a += b).group_by_first();
            let get_partition = |word: &str, count| word.len() as u32 % count;
            grouped.partition(get_partition).reducers(3).reduce(hash_values).write()
        }
        "state" => {
            let mapped =
                lines().map_with(|task| Ok((task.index().into(), 0)), count_line, emit_line_count);
            mapped.exactly_reducers(2).reduce_with(|_| Ok(0), add_first, emit_sum).write()
        }
        "repeat" => {
            let halve_key = move |pair, out: &mut Emitter<_, _>| halve_key(limit, pair, out);
            let flow = rows(200, 30).map(emit_row).sort();
            flow.repeat_while("large", 20, |flow| flow.map(halve_key).reduce(concatenate_lists))
                .map(emit_summary)
                .write()
        }
        "counters" => lines().map(count_amount).sort().map(emit_total).write(),
        "failure" => lines().map(swap_words).reduce(reject_13).write(),
        _ => bail!("no such case"),
    })
}

type Key<'a> = (Desc<&'a str>, (i32, Desc<f64>), bool, Binary<'a>);
type Value<'a> = (i64, u32, u64, f32, &'a str);

/// Reads `WORD NUMBER`, as do the other mappers.
fn parse_line(line: Record<'_>) -> Result<(&str, i64)> {
    let (word, number) = line.text()?.split_once(' ').context("no number")?;
    Ok((word, number.parse()?))
}

fn emit_typed(line: Record, out: &mut Emitter<Key, Value>) -> Result {
    let (word, n) = parse_line(line)?;
    let float = if n == 0 { f64::NAN } else { n as f64 / 8.0 };
    let key = (Desc(word), (n as i32 % 5, Desc(float)), n > 0, Binary(word.as_bytes()));
    out.emit(key, (n << 33, n.unsigned_abs() as u32, n.unsigned_abs() << 40, n as f32 / 4.0, word));
    Ok(())
}

fn copy_typed((key, value): (Key, Value), out: &mut Emitter<Key, Value>) -> Result {
    out.emit(key, value);
    Ok(())
}

fn emit_position(record: Record, out: &mut Emitter<(&str, &str, u64), &[u8]>) -> Result {
    out.emit((record.label(), record.path(), record.offset()), &record);
    Ok(())
}

fn swap_fields([first, second]: [Record; 2], out: &mut Emitter<&str, &str>) -> Result {
    out.emit(second.text()?, first.text()?);
    Ok(())
}

fn emit_numbered(marked: &[u8], line: Record, out: &mut Emitter<(&str, Desc<i64>), i64>) -> Result {
    let (word, number) = parse_line(line)?;
    if word.as_bytes() == marked {
        out.count("marked", 2);
        out.write_to("aside/marked", word, (number, number > 0));
    }
    out.emit((word, Desc(number)), 1);
    Ok(())
}

/// It depends on the order of the numbers, and not on what the combiner did.
fn hash_values(
    word: &str,
    values: Values<(Desc<i64>, i64)>,
    out: &mut Emitter<&str, i64>,
) -> Result {
    let step = |hash: i64, number: i64| (hash * 31 + number.abs()) % 1_000_003;
    let numbers = values.flat_map(|(Desc(number), times)| (0..times).map(move |_| number));
    out.emit(word, numbers.fold(0, step));
    Ok(())
}

fn count_line((_, lines): &mut (i64, i64), line: Record, out: &mut Emitter<&str, i64>) -> Result {
    *lines += 1;
    out.emit(parse_line(line)?.0, *lines);
    Ok(())
}

fn emit_line_count((split, lines): (i64, i64), out: &mut Emitter<&str, i64>) -> Result {
    out.emit(&format!("split {split}"), lines);
    Ok(())
}

fn add_first(sum: &mut i64, _: &str, mut values: Values<i64>, _: &mut Emitter<i64, i64>) -> Result {
    *sum += values.next().context("a key has a value")?;
    Ok(())
}

fn emit_sum(sum: i64, out: &mut Emitter<i64, i64>) -> Result {
    out.emit(out.task().index().into(), sum);
    Ok(())
}

fn emit_row(row: u64, out: &mut Emitter<i64, Vec<i64>>) -> Result {
    out.emit(row as i64, vec![row as i64]);
    Ok(())
}

fn halve_key(limit: i64, (key, list): (i64, Vec<i64>), out: &mut Emitter<i64, Vec<i64>>) -> Result {
    out.count("large", (key / 2 > limit).into());
    out.count("round", out.task().round().into());
    out.emit(key / 2, list);
    Ok(())
}

fn concatenate_lists(
    key: i64,
    lists: Values<Vec<i64>>,
    out: &mut Emitter<i64, Vec<i64>>,
) -> Result {
    out.emit(key, lists.flatten().collect());
    Ok(())
}

fn emit_summary((key, list): (i64, Vec<i64>), out: &mut Emitter<i64, (i64, i64, i64)>) -> Result {
    out.emit(key, (list[0], list.len() as i64, out.task().counter("round")));
    Ok(())
}

fn count_amount(line: Record, out: &mut Emitter<(), bool>) -> Result {
    out.count("total", parse(&line)?);
    out.emit((), true);
    Ok(())
}

fn emit_total(_: ((), bool), out: &mut Emitter<i64, ()>) -> Result {
    out.emit(out.task().counter("total"), ());
    Ok(())
}

fn swap_words(line: Record, out: &mut Emitter<i64, &str>) -> Result {
    let (word, number) = parse_line(line)?;
    out.emit(number, word);
    Ok(())
}

fn reject_13(number: i64, _: Values<&str>, out: &mut Emitter<i64, ()>) -> Result {
    ensure!(number != 13, "unlucky");
    out.emit(number, ());
    Ok(())
}
