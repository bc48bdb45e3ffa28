/** The input sources that start a job. `kind` is what a mapper gets: `text` or `bytes`. */

import { Flow, type Source } from "./flow.ts";
import { checkUnsigned } from "./integers.ts";
import type { Type } from "./types.ts";

function createFlow<Item>(kind: Type<unknown>, format: object, options?: Partial<Source>) {
  const labels = options?.labels ?? [""];
  const plan = { tag: "files", val: labels.map((label) => ({ label, format })) };
  return new Flow<Item>({ plan, kind, labels, ...options }, []);
}

/** With labels there are several inputs, given as LABEL=PATH and read in this order. */
export function lines<T>(kind: Type<T>, labels = [""]): Flow<T> {
  return createFlow(kind, { tag: "lines" }, { labels });
}

export function fixedLength<T>(kind: Type<T>, length: number): Flow<T> {
  checkUnsigned("the record length", length, 32);
  return createFlow(kind, { tag: "fixed-length", val: length });
}

export function wholeFiles<T>(kind: Type<T>): Flow<T> {
  return createFlow(kind, { tag: "whole-file" });
}

/** Lines split at their first tab, or the pairs of SequenceFiles. */
export function keyValues<T>(kind: Type<T>): Flow<[T, T]> {
  return createFlow(kind, { tag: "key-value" }, { fieldCount: 2 });
}

/** Some columns of CSV, TSV or Parquet files. */
export function columns<T>(kind: Type<T>, names: string[]): Flow<T[]> {
  return createFlow(kind, { tag: "columns", val: names }, { fieldCount: names.length });
}

/** No input: the numbers from 0 up to `count`. */
export function rows(count: number, perTask: number): Flow<number> {
  // A mapper gets each row as a number, which is exact up to 53 bits.
  checkUnsigned("the row count", count, 53);
  checkUnsigned("the row count per task", perTask, 64);
  const plan = { tag: "rows", val: { count: BigInt(count), perTask: BigInt(perTask) } };
  return new Flow({ plan, labels: [] }, []);
}
