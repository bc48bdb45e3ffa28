/** Counters, named outputs and side files. In a unit test, results accumulate in this module. */

import type { Types } from "./flow.ts";

export const task = {
  /** The round of a `repeatWhile`, from 0. */
  round: 0,
  /** The index of the split or partition, for a mapper or reducer with state. */
  index: 0,
  /**
   * Each counter's total in the latest finished stage, or round of a stage, that counted it. A
   * total that is not a safe integer is a bigint, so that it is exact.
   */
  counters: new Map<string, number | bigint>(),
};

export const counted = new Map<string, bigint>();
export const written: [name: string, key: unknown, value: unknown][] = [];

/** In the sandbox, these are replaced with calls to the host. */
export const services = {
  write<K, V>(name: string, _types: Types<K, V>, key: K, value: V): void {
    written.push([name, key, value]);
  },
  readSideFile(name: string): Uint8Array {
    throw new Error(`there is no side file ${name} outside a run`);
  },
};

/**
 * Adds to a counter, which the run's summary shows and later stages can read. A total that does not
 * fit in a signed 64-bit integer fails the run.
 */
export function count(name: string, amount: number | bigint = 1): void {
  if (!Number.isInteger(Number(amount))) {
    throw new TypeError(`the counter "${name}" was given ${amount}, which is not an integer`);
  }
  counted.set(name, (counted.get(name) ?? 0n) + BigInt(amount));
}

/** Writes a pair straight to the file NAME-m-00000 or NAME-r-00000 in the output. */
export function writeTo<K, V>(name: string, types: Types<K, V>, key: K, value: V): void {
  services.write(name, types, key, value);
}

/** The contents of the file given as `--file PATH#name`. */
export function sideFile(name: string): Uint8Array {
  return services.readSideFile(name);
}
