/** The types of keys and values, in the encodings of job.wit: byte order is value order. */

import { ByteReader, invertBytes, type ByteWriter } from "./bytes.ts";

export interface Field {
  kind: string;
  descending: boolean;
  bare: boolean;
}

/** In each method, `last` means that no field follows, so text needs no terminator. */
export interface Type<T> {
  name: string;
  fields(last: boolean): Field[];
  write(value: T, to: ByteWriter, last: boolean): void;
  read(from: ByteReader, last: boolean): T;
  /** Reads the text of a parameter. */
  parse?(text: string): T;
  members?: Type<unknown>[];
}

function checkType(isValid: boolean, value: unknown, name: string): void {
  if (!isValid) {
    throw new TypeError(`${String(value)} (a ${typeof value}) does not fit the type ${name}`);
  }
}

function createBytesType(name: string, kind: string): Type<Uint8Array> {
  return {
    name,
    fields: (last) => [{ kind, descending: false, bare: last }],
    write(value, to, last) {
      checkType(value instanceof Uint8Array, value, name);
      const isPlain = last || !value.includes(0);
      to.push(isPlain ? value : [...value].flatMap((byte) => (byte ? [byte] : [0, 0xff])));
      if (!last) to.push([0, 0]);
    },
    read(from, last) {
      if (last) return from.readBytes(from.end - from.position);
      let zero = from.data.indexOf(0, from.position);
      while (from.data[zero + 1] !== 0) zero = from.data.indexOf(0, zero + 2);
      const escaped = from.readBytes(zero - from.position);
      from.skip(2);
      return escaped.includes(0) ? escaped.filter((_, i) => escaped[i - 1] !== 0) : escaped;
    },
  };
}

/** Printed as they are: Hadoop's `Text`. */
export const bytes = createBytesType("bytes", "text");
/** Printed as hex pairs: Hadoop's `BytesWritable`. */
export const binary = createBytesType("binary", "binary");

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export const text: Type<string> = {
  name: "text",
  fields: (last) => bytes.fields(last),
  write(value, to, last) {
    checkType(typeof value === "string", value, "text");
    bytes.write(encoder.encode(value), to, last);
  },
  read(from, last) {
    try {
      return decoder.decode(bytes.read(from, last));
    } catch {
      throw new Error("the record is not UTF-8; name its encoding with --encoding");
    }
  },
  parse: (input) => input,
};

interface Scalar<T> {
  name: string;
  kind: string;
  size: number;
  fits(value: T): boolean;
  set(view: DataView, offset: number, value: T): void;
  get(view: DataView, offset: number): T;
  convert(input: string): T;
}

function createScalarType<T>({ name, kind, size, fits, set, get, convert }: Scalar<T>): Type<T> {
  return {
    name,
    fields: () => [{ kind, descending: false, bare: false }],
    write(value, to) {
      checkType(fits(value), value, name);
      const offset = to.extend(size);
      set(to.view, offset, value);
    },
    read: (from) => get(from.view, from.skip(size)),
    parse(input) {
      const value = convert(input);
      checkType(input.trim() !== "" && fits(value) && !Number.isNaN(value), input, name);
      return value;
    },
  };
}

function createInt32Type(name: string, minimum: number): Type<number> {
  return createScalarType({
    name,
    kind: name,
    size: 4,
    fits: (value) => Number.isInteger(value) && value >= minimum && value < minimum + 2 ** 32,
    set: (view, offset, value) => view.setUint32(offset, value - minimum),
    get: (view, offset) => view.getUint32(offset) + minimum,
    convert: Number,
  });
}

function createInt64Type(name: string, minimum: bigint): Type<bigint> {
  return createScalarType({
    name,
    kind: name,
    size: 8,
    fits: (value) => typeof value === "bigint" && (value - minimum) >> 64n === 0n,
    set: (view, offset, value) => view.setBigUint64(offset, value - minimum),
    get: (view, offset) => view.getBigUint64(offset) + minimum,
    convert: BigInt,
  });
}

function createFloatType(name: string, size: 4 | 8): Type<number> {
  const ieee = new DataView(new ArrayBuffer(8));
  function copy(from: DataView, start: number, to: DataView, offset: number, isNegative: boolean) {
    for (let word = 0; word < size; word += 4) {
      const mask = isNegative ? -1 : word === 0 ? 1 << 31 : 0;
      to.setInt32(offset + word, from.getInt32(start + word) ^ mask);
    }
  }
  return createScalarType({
    name,
    kind: `float${8 * size}`,
    size,
    fits: (value) => typeof value === "number",
    set(view, offset, value) {
      if (Number.isNaN(value)) ieee.setBigUint64(0, size === 4 ? 0x7fcn << 52n : 0x7ff8n << 48n);
      else if (size === 4) ieee.setFloat32(0, value);
      else ieee.setFloat64(0, value);
      copy(ieee, 0, view, offset, ieee.getInt8(0) < 0);
    },
    get(view, offset) {
      copy(view, offset, ieee, 0, view.getInt8(offset) >= 0);
      return size === 4 ? ieee.getFloat32(0) : ieee.getFloat64(0);
    },
    convert: Number,
  });
}

/** A safe integer, stored as Hadoop's `LongWritable`. */
export const int: Type<number> = createScalarType<number>({
  name: "int",
  kind: "int64",
  size: 8,
  fits: Number.isSafeInteger,
  set(view, offset, value) {
    view.setUint32(offset, Math.floor(value / 2 ** 32) + 2 ** 31);
    view.setUint32(offset + 4, value >>> 0);
  },
  get: (view, offset) => (view.getUint32(offset) - 2 ** 31) * 2 ** 32 + view.getUint32(offset + 4),
  convert: Number,
});
export const int32 = createInt32Type("int32", -(2 ** 31));
export const uint32 = createInt32Type("uint32", 0);
export const int64 = createInt64Type("int64", -(2n ** 63n));
export const uint64 = createInt64Type("uint64", 0n);
export const float = createFloatType("float", 8);
export const float32 = createFloatType("float32", 4);

export const bool: Type<boolean> = createScalarType({
  name: "bool",
  kind: "boolean",
  size: 1,
  fits: (value) => typeof value === "boolean",
  set: (view, offset, value) => view.setUint8(offset, Number(value)),
  get: (view, offset) => view.getUint8(offset) > 0,
  convert: (input) => JSON.parse(input.toLowerCase()) as boolean,
});

/** For a key or a value that is not needed. */
export const none: Type<null> = {
  name: "none",
  fields: () => [],
  write: (value) => checkType(value == null, value, "none"),
  read: () => null,
};

/** Sorts member by member. */
export function tuple<T extends unknown[]>(...types: { [I in keyof T]: Type<T[I]> }): Type<T> {
  const members = types as Type<unknown>[];
  const name = `tuple(${members.map((member) => member.name).join(", ")})`;
  const isFinal = (index: number) => index + 1 === members.length;
  return {
    name,
    members,
    fields: (last) => members.flatMap((member, index) => member.fields(last && isFinal(index))),
    write(row, to, last) {
      checkType(Array.isArray(row) && row.length === members.length, row, name);
      members.forEach((member, index) => member.write(row[index], to, last && isFinal(index)));
    },
    read: (from, last) =>
      members.map((member, index) => member.read(from, last && isFinal(index))) as T,
  };
}

/** Sorts in reverse. */
export function desc<T>(inner: Type<T>): Type<T> {
  return {
    name: `desc(${inner.name})`,
    fields: () => inner.fields(false).map((field) => ({ ...field, descending: !field.descending })),
    write(value, to) {
      const start = to.length;
      inner.write(value, to, false);
      to.data.set(invertBytes(to.data.subarray(start, to.length)), start);
    },
    read(from) {
      const plain = new ByteReader(invertBytes(from.data.subarray(from.position, from.end)));
      const value = inner.read(plain, false);
      from.skip(plain.position);
      return value;
    },
  };
}

/** Whatever JSON can hold. It sorts and prints as its text. */
export function json<T>(): Type<T> {
  return {
    name: "json",
    fields: (last) => text.fields(last),
    write: (value, to, last) => text.write(JSON.stringify(value), to, last),
    read: (from, last) => JSON.parse(text.read(from, last)) as T,
    parse: (input) => JSON.parse(input) as T,
  };
}
