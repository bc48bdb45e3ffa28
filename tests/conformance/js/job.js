// The JavaScript version of tests/guests/conformance.

import * as mw from "mapwasm";
import { bool, bytes, desc, int, none, task, text, tuple } from "mapwasm";

const TYPED = [
  tuple(desc(text), tuple(mw.int32, desc(mw.float)), bool, mw.binary),
  tuple(mw.int64, mw.uint32, mw.uint64, mw.float32, text),
];
const POSITIONED = [tuple(text, text, int), bytes];
const LISTS = [int, mw.json()];
const utf8 = (word) => new TextEncoder().encode(word);

function parseLine(line) {
  const [word, number] = line.split(" ");
  if (number === undefined) throw new Error("no number");
  return [word, Number(number)];
}

function* emitTyped(line) {
  const [word, n] = parseLine(line);
  const key = [word, [n % 5, n ? n / 8 : NaN], n > 0, utf8(word)];
  yield [key, [BigInt(n) << 33n, Math.abs(n), BigInt(Math.abs(n)) << 40n, n / 4, word]];
}

const emitPosition = (data, { label, path, offset }) => [[[label, path, offset], data]];
const swapFields = ([first, second]) => [[second, first]];

function* emitNumbered(marked, line) {
  const [word, number] = parseLine(line);
  if (word === marked) {
    mw.count("marked", 2);
    mw.writeTo("aside/marked", [text, tuple(int, bool)], word, [number, number > 0]);
  }
  yield [[word, number], 1];
}

function* hashValues(word, values) {
  let result = 0;
  for (let [number, times] of values) {
    while (times-- > 0) result = (result * 31 + Math.abs(number)) % 1_000_003;
  }
  yield [word, result];
}

const lineCounter = {
  setup() {
    [this.split, this.lines] = [task.index, 0];
  },
  *map(line) {
    yield [parseLine(line)[0], ++this.lines];
  },
  *finish() {
    yield [`split ${this.split}`, this.lines];
  },
};

const firstValueSum = {
  sum: 0,
  reduce(_, [first]) {
    this.sum += first;
  },
  *finish() {
    yield [task.index, this.sum];
  },
};

function* halveKey(limit, [key, list]) {
  mw.count("large", Number(key >> 1 > limit));
  mw.count("round", task.round);
  yield [key >> 1, list];
}

function* countAmount(line) {
  // A number wherever one is exact, because a sum of numbers can still lose precision.
  mw.count("total", Math.abs(line) < 2 ** 53 ? Number(line) : BigInt(line));
  yield [null, true];
}

function* reject13(number) {
  if (number === 13) throw new Error("unlucky");
  yield [number, null];
}

const lines = mw.lines(text);
const cases = {
  types: () =>
    lines
      .map(TYPED, emitTyped)
      .sort()
      .map(TYPED, (pair) => [pair])
      .totalOrder()
      .sort()
      .write(),
  positions: () =>
    mw
      .lines(bytes, ["a", "b"])
      .map(POSITIONED, emitPosition)
      .write({ separator: ",", terminator: ";\n" }),
  fixed: () => mw.fixedLength(bytes, 2).map(POSITIONED, emitPosition).write(),
  whole: () => mw.wholeFiles(bytes).map(POSITIONED, emitPosition).write(),
  "key-values": () => mw.keyValues(text).map([text, text], swapFields).sort().write(),
  columns: () => mw.columns(text, ["b", "a"]).map([text, text], swapFields).sort().write(),
  secondary() {
    const marked = new TextDecoder().decode(mw.sideFile("marked"));
    return lines
      .map([tuple(text, desc(int)), int], (line) => emitNumbered(marked, line))
      .combine((a, b) => a + b)
      .groupByFirst()
      .partition((word, count) => utf8(word).length % count)
      .reducers(3)
      .reduce([text, int], hashValues)
      .write();
  },
  state: () =>
    lines
      .mapWith([text, int], lineCounter)
      .reducers(2, { fixed: true })
      .reduceWith([int, int], firstValueSum)
      .write(),
  repeat: (limit) =>
    mw
      .rows(200, 30)
      .map(LISTS, (row) => [[row, [row]]])
      .sort()
      .repeatWhile("large", 20, (flow) =>
        flow
          .map(LISTS, (pair) => halveKey(limit, pair))
          .reduce(LISTS, (key, lists) => [[key, [...lists].flat()]]),
      )
      .map([int, tuple(int, int, int)], ([key, list]) => [
        [key, [list[0], list.length, task.counters.get("round")]],
      ])
      .write(),
  counters: () =>
    lines
      .map([none, bool], countAmount)
      .sort()
      .map([text, none], () => [[String(task.counters.get("total")), null]])
      .write(),
  reducers: (limit) => lines.map(TYPED, emitTyped).reducers(limit).sort().write(),
  partition: (limit) =>
    lines
      .map(TYPED, emitTyped)
      .partition(() => limit)
      .sort()
      .write(),
  rounds: (limit) => lines.repeatWhile("large", limit, (flow) => flow).write(),
  rows: (limit) => mw.rows(limit, 1).write(),
  length: (limit) => mw.fixedLength(bytes, limit).map(POSITIONED, emitPosition).write(),
  failure: () =>
    lines
      .map([int, text], (line) => [parseLine(line).reverse()])
      .reduce([int, none], reject13)
      .write(),
  mistyped: () => lines.map([text, none], (line) => [[line, 1]]).write(),
  early() {
    mw.count("too early");
    return cases.mistyped();
  },
};

export default mw.job(
  { case: { type: text, help: "Which job to run." }, limit: { type: int, default: 3 } },
  (parameters) => cases[parameters.case](parameters.limit),
);
