/** Decodes the host's batches into the items that mappers and reducers receive. */

import { moreValues, type Column, type Values } from "mapwasm:job/host@0.1.0";
import { ByteReader } from "../bytes.ts";
import type { RecordPosition, Source, Stage, Types } from "../flow.ts";
import type { Type } from "../types.ts";

export interface Records {
  input: number;
  file: string;
  offset: bigint;
  data: Uint8Array;
  bounds: Uint32Array;
}

export interface Groups {
  keys: Column;
  ends: Uint32Array;
  values: Values;
}

/** `visit` decodes the item at `index` and passes it to `step`. */
export interface Items {
  count: number;
  visit<T>(index: number, step: (item: unknown, second: unknown) => T): T;
}

/** `pairTypes` has the output types of the previous stage, if there is one. */
export function readRecords(
  batch: Records,
  source: Source,
  pairTypes?: Types<unknown, unknown>,
): Items {
  const { bounds } = batch;
  const reader = new ByteReader(batch.data);
  const start = Number(batch.offset);
  const types = pairTypes ?? Array<Type<unknown>>(source.fieldCount ?? 1).fill(source.kind!);
  const label = source.labels[batch.input];
  const position: RecordPosition = { path: batch.file, offset: 0, label };
  const readField = (type: Type<unknown>, index: number) =>
    type.read(reader.setRange(bounds[index], bounds[index + 1]), true);
  return {
    count: bounds.length / 2 / types.length,
    visit(index, step) {
      const first = 2 * types.length * index;
      position.offset = start + bounds[first];
      if (!pairTypes && !source.fieldCount) return step(readField(types[0], first), position);
      return step(
        types.map((type, column) => readField(type, first + 2 * column)),
        position,
      );
    },
  };
}

export function readGroups({ keys, ends, values }: Groups, stage: Stage): Items {
  const [key, value] = stage.mapper.types;
  const [group, order] = (stage.groupsByFirst && key.members) || [key];
  const keyReader = new ByteReader(keys.data);
  const valueReader = new ByteReader(values.items.data);

  function* readValues(from: ByteReader, batch: Values, start: number, end: number) {
    for (;;) {
      for (let index = start; index < end; index++) {
        from.setRange(batch.items.ends[index - 1] ?? 0, batch.items.ends[index]);
        yield order ? [order.read(from, false), value.read(from, true)] : value.read(from, true);
      }
      if (!batch.continued || end < batch.items.ends.length) return;
      batch = moreValues();
      from = new ByteReader(batch.items.data);
      [start, end] = [0, batch.items.ends.length];
    }
  }

  return {
    count: ends.length,
    visit: (index, step) =>
      step(
        group.read(keyReader.setRange(keys.ends[index - 1] ?? 0, keys.ends[index]), !order),
        readValues(valueReader, values, ends[index - 1] ?? 0, ends[index]),
      ),
  };
}
