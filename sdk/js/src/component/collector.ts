/** Buffers a task's pairs, named outputs and counters, and sends them to the host in batches. */

import * as host from "mapwasm:job/host@0.1.0";
import { ByteReader, ByteWriter } from "../bytes.ts";
import { counted } from "../context.ts";
import type { Pairs, Stage, Types } from "../flow.ts";
import { int, text } from "../types.ts";
import { describePair } from "./plan.ts";

const BATCH_SIZE = 64 * 1024;
/** The bytes of overhead for each entry of a combiner's table, including garbage. */
const ENTRY_OVERHEAD = 400;

export interface Sink {
  collect(pairs: Pairs<unknown, unknown>): void;
  flush(): void;
  /** Returns how many pairs combining eliminated. */
  finish(): number;
}

class PairBuffer {
  private readonly writer = new ByteWriter();
  private ends: number[] = [];

  constructor(
    readonly types: Types<unknown, unknown>,
    readonly terminatesKeys = false,
  ) {}

  get size(): number {
    return this.writer.length + 4 * this.ends.length;
  }

  push(key: unknown, value: unknown): void {
    this.types[0].write(key, this.writer, !this.terminatesKeys);
    const keyEnd = this.writer.length;
    this.types[1].write(value, this.writer, true);
    this.ends.push(keyEnd, this.writer.length);
  }

  drain(): [Uint8Array, Uint32Array] {
    const column: [Uint8Array, Uint32Array] = [this.writer.bytes(), Uint32Array.from(this.ends)];
    this.writer.length = 0;
    this.ends = [];
    return column;
  }
}

export class OutputCollector implements Sink {
  private readonly buffer: PairBuffer;
  private partitions: number[] = [];

  constructor(
    types: Types<unknown, unknown>,
    terminatesKeys = false,
    private readonly getPartition?: (key: unknown) => number,
  ) {
    this.buffer = new PairBuffer(types, terminatesKeys);
  }

  collect(pairs: Pairs<unknown, unknown>): void {
    for (const pair of pairs) {
      this.buffer.push(pair[0], pair[1]);
      if (this.getPartition) this.partitions.push(this.getPartition(pair[0]));
      if (this.buffer.size >= BATCH_SIZE) this.flush();
    }
  }

  flush(): void {
    host.emit(...this.buffer.drain(), Uint32Array.from(this.partitions));
    this.partitions = [];
  }

  finish(): number {
    this.flush();
    return 0;
  }
}

export class Combiner implements Sink {
  private readonly table = new Map<unknown, unknown>();
  private readonly types: Types<unknown, unknown>;
  /** Whether a Map compares the keys as the shuffle does. Other keys are stored encoded. */
  private readonly hasPlainKeys: boolean;
  private readonly scratch = new ByteWriter();
  private eliminatedCount = 0;

  constructor(
    { mapper }: Stage,
    private readonly merge: (accumulator: unknown, value: unknown) => unknown,
    private readonly memoryLimit: number,
    private readonly collector: OutputCollector,
  ) {
    this.types = mapper.types;
    this.hasPlainKeys = this.types[0] === text || this.types[0] === int;
  }

  collect(pairs: Pairs<unknown, unknown>): void {
    const { table, merge } = this;
    for (const pair of pairs) {
      const key = this.hasPlainKeys ? pair[0] : this.encodeKey(pair[0]);
      const accumulator = table.get(key);
      table.set(key, accumulator === undefined ? pair[1] : merge(accumulator, pair[1]));
      if (accumulator !== undefined) this.eliminatedCount++;
    }
  }

  /** Flushes the table if its size, estimated from a sample, exceeds the memory limit. */
  flush(): void {
    const sample = new PairBuffer(this.types);
    let count = 0;
    for (const [key, value] of this.entries()) {
      sample.push(key, value);
      if (++count === 8) break;
    }
    const entrySize = ENTRY_OVERHEAD + (4 * sample.size) / count;
    if (this.table.size * entrySize > this.memoryLimit) this.finish();
  }

  finish(): number {
    this.collector.collect(this.entries());
    this.collector.flush();
    this.table.clear();
    return this.eliminatedCount;
  }

  private encodeKey(key: unknown): string {
    this.scratch.length = 0;
    this.types[0].write(key, this.scratch, true);
    return this.scratch.bytes().reduce((all, byte) => all + String.fromCharCode(byte), "");
  }

  private *entries(): Pairs<unknown, unknown> {
    if (this.hasPlainKeys) return yield* this.table;
    for (const [key, value] of this.table) {
      const bytes = Uint8Array.from(key as string, (char) => char.charCodeAt(0));
      yield [this.types[0].read(new ByteReader(bytes), true), value];
    }
  }
}

const namedOutputs = new Map<string, PairBuffer>();
let namedOutputSize = 0;

export function writeNamed(
  name: string,
  types: Types<unknown, unknown>,
  key: unknown,
  value: unknown,
): void {
  const previousTypes = namedOutputs.get(name)?.types;
  if (previousTypes?.some((type, index) => type.name !== types[index].name)) flushNamed();
  const buffer = namedOutputs.get(name) ?? new PairBuffer(types);
  namedOutputSize -= namedOutputs.has(name) ? buffer.size : -ENTRY_OVERHEAD;
  namedOutputs.set(name, buffer);
  buffer.push(key, value);
  namedOutputSize += buffer.size;
  if (namedOutputSize >= 8 * BATCH_SIZE) flushNamed();
}

function flushNamed(): void {
  for (const [name, buffer] of namedOutputs) {
    host.write(name, describePair(buffer.types), ...buffer.drain());
  }
  namedOutputs.clear();
  namedOutputSize = 0;
}

/**
 * componentize-js 0.23 converts an s64 argument with `BigInt.asIntN`, and then traps if the result
 * is negative. The unsigned value has the same bits, so that conversion is replaced for one call.
 */
function countNegative(name: string, total: bigint): void {
  // The bindings run in another realm, which has its own `BigInt`.
  const bindingsBigInt = host.count.constructor("return BigInt")() as typeof BigInt;
  const { asIntN, asUintN } = bindingsBigInt;
  bindingsBigInt.asIntN = asUintN;
  try {
    host.count(name, total);
  } finally {
    bindingsBigInt.asIntN = asIntN;
  }
}

export function flushContext(): void {
  flushNamed();
  for (const [name, total] of counted) {
    if (BigInt.asIntN(64, total) !== total) {
      throw new RangeError(
        `the counter "${name}" overflows a signed 64-bit integer; count in larger units`,
      );
    }
    if (total >= 0n) host.count(name, total);
    else countNegative(name, total);
  }
  counted.clear();
}
