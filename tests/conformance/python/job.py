"""The Python version of tests/guests/conformance."""

import operator
import random
from functools import partial
from typing import Annotated

import mapwasm as mw
from mapwasm import Binary, Desc, Float32, Int32, Pairs, Record, UInt32, UInt64, task

Key = tuple[Desc[str], tuple[Int32, Desc[float]], bool, Binary]
Value = tuple[int, UInt32, UInt64, Float32, str]


def parse_line(line):
    word, number = line.split(" ")
    return word, int(number)


def emit_typed(line) -> Pairs[Key, Value]:
    word, n = parse_line(line)
    key = (word, (n % 5 if n > 0 else n % -5, n / 8 if n else float("nan")), n > 0, word.encode())
    yield key, (n << 33, abs(n), abs(n) << 40, n / 4, word)


def copy_typed(pair) -> Pairs[Key, Value]:
    yield pair


def emit_position(record) -> Pairs[tuple[str, str, int], bytes]:
    yield (record.label, record.path, record.offset), record.data


def swap_fields(fields) -> Pairs[str, str]:
    yield fields[1], fields[0]


def emit_numbered(marked, line) -> Pairs[tuple[str, Desc[int]], int]:
    word, number = parse_line(line)
    if word == marked:
        mw.count("marked", 2)
        mw.write_to("aside/marked", word, (number, number > 0))
    yield (word, number), 1


def hash_values(word, values) -> Pairs[str, int]:
    result = 0
    for number, times in values:
        for _ in range(times):
            result = (result * 31 + abs(number)) % 1_000_003
    yield word, result


class LineCounter:
    def setup(self):
        self.split, self.lines = task.index, 0

    def map(self, line) -> Pairs[str, int]:
        self.lines += 1
        yield parse_line(line)[0], self.lines

    def finish(self):
        yield f"split {self.split}", self.lines


class FirstValueSum:
    sum = 0

    def reduce(self, _, values) -> Pairs[int, int]:
        self.sum += next(values)

    def finish(self):
        yield task.index, self.sum


def emit_row(row) -> Pairs[int, list[int]]:
    yield row, [row]


def halve_key(limit, pair) -> Pairs[int, list[int]]:
    mw.count("large", int(pair[0] // 2 > limit))
    mw.count("round", task.round)
    yield pair[0] // 2, pair[1]


def concatenate_lists(key, lists) -> Pairs[int, list[int]]:
    yield key, [number for each in lists for number in each]


def emit_summary(pair) -> Pairs[int, tuple[int, int, int]]:
    yield pair[0], (pair[1][0], len(pair[1]), task.counters["round"])


def count_amount(line) -> Pairs[None, bool]:
    mw.count("total", float(line) if "." in line else int(line))
    yield None, True


def emit_total(_) -> Pairs[int, None]:
    yield task.counters["total"], None


def swap_words(line) -> Pairs[int, str]:
    yield parse_line(line)[::-1]


def reject_13(number, _) -> Pairs[int, None]:
    if number == 13:
        raise ValueError("unlucky")
    yield number, None


def emit_mistyped(line) -> Pairs[str, None]:
    yield line, 1


def emit_random(line) -> Pairs[str, int]:
    yield line, random.randrange(2**60)


def append_random(line, numbers) -> Pairs[int, float]:
    yield next(numbers), random.random()


@mw.job
def conformance(case: Annotated[str, "Which job to run."], limit: int = 3):
    match case:
        case "types":
            return mw.lines(str).map(emit_typed).sort().map(copy_typed).total_order().sort().write()
        case "positions":
            return mw.lines(Record, ["a", "b"]).map(emit_position).write(",", ";\n")
        case "fixed":
            return mw.fixed_length(Record, 2).map(emit_position).write()
        case "whole":
            return mw.whole_files(Record).map(emit_position).write()
        case "key-values":
            return mw.key_values(str).map(swap_fields).sort().write()
        case "columns":
            return mw.columns(str, ["b", "a"]).map(swap_fields).sort().write()
        case "secondary":
            mapped = mw.lines(str).map(partial(emit_numbered, mw.side_file("marked").decode()))
            grouped = mapped.combine(operator.add).group_by_first()
            partitioned = grouped.partition(lambda word, count: len(word.encode()) % count)
            return partitioned.reducers(3).reduce(hash_values).write()
        case "state":
            mapped = mw.lines(str).map_with(LineCounter())
            return mapped.reducers(2, fixed=True).reduce_with(FirstValueSum()).write()
        case "repeat":
            flow = mw.rows(200, 30).map(emit_row).sort()
            step = partial(halve_key, limit)
            flow = flow.repeat_while(
                "large", 20, lambda flow: flow.map(step).reduce(concatenate_lists)
            )
            return flow.map(emit_summary).write()
        case "counters":
            return mw.lines(str).map(count_amount).sort().map(emit_total).write()
        case "reducers":
            return mw.lines(str).map(swap_words).reducers(limit).sort().write()
        case "partition":
            return mw.lines(str).map(swap_words).partition(lambda *_: limit).sort().write()
        case "rounds":
            flow = mw.rows(1, 1).map(emit_row).sort()
            return flow.repeat_while(
                "large", limit, lambda flow: flow.map(emit_summary).sort()
            ).write()
        case "rows":
            return mw.rows(limit, 1).map(emit_row).sort().map(emit_summary).write()
        case "length":
            return mw.fixed_length(Record, limit).map(emit_position).write()
        case "failure":
            return mw.lines(str).map(swap_words).reduce(reject_13).write()
        case "mistyped":
            return mw.lines(str).map(emit_mistyped).write()
        case "random":
            return mw.lines(str).map(emit_random).reduce(append_random).write()
        case "early":
            mw.count("too early")
            return mw.lines(str).map(emit_mistyped).write()
    raise ValueError("no such case")
