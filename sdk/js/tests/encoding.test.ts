/** Checks the encodings against tests/vectors/encoding.json, which the host and every SDK share. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { ByteReader, ByteWriter } from "../src/bytes.ts";
import * as types from "../src/types.ts";
import type { Type } from "../src/types.ts";

interface Vector {
  name: string;
  fields: { kind: string; descending?: boolean; bare?: boolean; value: string }[];
  bytes: string;
}

/** For each kind: its type, and the parser of a vector's value. */
type Kinds = Record<string, [Type<unknown>, (value: string) => unknown]>;

const KINDS: Kinds = {
  text: [types.text, String],
  binary: [types.binary, parseHex],
  boolean: [types.bool, JSON.parse],
  int32: [types.int32, Number],
  int64: [types.int64, BigInt],
  uint32: [types.uint32, Number],
  uint64: [types.uint64, BigInt],
  float32: [types.float32, (value) => Math.fround(Number(value))],
  float64: [types.float, Number],
};

const vectorsPath = new URL("../../../tests/vectors/encoding.json", import.meta.url);
const vectors = JSON.parse(readFileSync(vectorsPath, "utf8")) as Vector[];

function parseHex(hex: string): Uint8Array {
  return new Uint8Array(Buffer.from(hex.replaceAll(" ", ""), "hex"));
}

function encode(type: Type<unknown>, value: unknown, isLast: boolean): Uint8Array {
  const writer = new ByteWriter();
  type.write(value, writer, isLast);
  return writer.bytes();
}

function checkVector({ name, fields, bytes }: Vector, kinds: Kinds): void {
  const members = fields.map(({ kind, descending }) =>
    descending ? types.desc(kinds[kind][0]) : kinds[kind][0],
  );
  const type = types.tuple<unknown[]>(...members);
  const row = fields.map(({ kind, value }) => kinds[kind][1](value));
  const isLast = fields.some((field) => field.bare);
  assert.deepEqual(
    type.fields(isLast),
    fields.map(({ kind, descending = false, bare = false }) => ({ kind, descending, bare })),
    name,
  );
  assert.deepEqual(encode(type, row, isLast), parseHex(bytes), name);
  assert.deepEqual(type.read(new ByteReader(parseHex(bytes)), isLast), row, name);
}

test("fields encode to the expected bytes", () => {
  assert.notEqual(vectors.length, 0);
  for (const vector of vectors) checkVector(vector, KINDS);
});

test("int encodes a safe integer as int64 does, and rejects any other", () => {
  const integers = vectors.filter(({ fields }) => fields[0]?.kind === "int64");
  assert.notEqual(integers.length, 0);
  for (const vector of integers) {
    const check = () => checkVector(vector, { int64: [types.int, Number] });
    if (Number.isSafeInteger(Number(vector.fields[0].value))) check();
    else assert.throws(check, /does not fit the type int$/);
  }
});

test("integers out of range are errors", () => {
  const cases: [Type<unknown>, unknown[]][] = [
    [types.int, [2 ** 53, -(2 ** 53), 1.5]],
    [types.int32, [2 ** 31, -(2 ** 31) - 1, 1.5]],
    [types.uint32, [2 ** 32, -1, 1.5]],
    [types.int64, [2n ** 63n, -(2n ** 63n) - 1n, 1]],
    [types.uint64, [2n ** 64n, -1n, 1]],
  ];
  for (const [type, values] of cases) {
    for (const value of values) assert.throws(() => encode(type, value, true), /does not fit/);
  }
});
