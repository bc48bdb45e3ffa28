/** Byte buffers for the data that is exchanged with the host. */

export class ByteWriter {
  data = new Uint8Array(256);
  view = new DataView(this.data.buffer);
  length = 0;

  /** Appends `size` bytes, and returns their offset. */
  extend(size: number): number {
    if (this.length + size > this.data.length) {
      const larger = new Uint8Array(2 * (this.length + size));
      larger.set(this.data);
      this.data = larger;
      this.view = new DataView(larger.buffer);
    }
    this.length += size;
    return this.length - size;
  }

  push(bytes: ArrayLike<number>): void {
    const start = this.extend(bytes.length);
    this.data.set(bytes, start);
  }

  bytes(): Uint8Array {
    return this.data.subarray(0, this.length);
  }
}

/** Reads `data` from `position` up to `end`. */
export class ByteReader {
  readonly data: Uint8Array;
  readonly view: DataView;
  position = 0;
  end: number;

  constructor(data: Uint8Array) {
    // The host's arrays belong to another realm, where no `instanceof` holds.
    this.data = new Uint8Array(data);
    this.view = new DataView(this.data.buffer);
    this.end = data.length;
  }

  setRange(start: number, end: number): this {
    this.position = start;
    this.end = end;
    return this;
  }

  /** Advances by `size` bytes, and returns their offset. */
  skip(size: number): number {
    this.position += size;
    return this.position - size;
  }

  readBytes(size: number): Uint8Array {
    return this.data.subarray(this.skip(size), this.position);
  }
}

export function invertBytes(bytes: Uint8Array): Uint8Array {
  return bytes.map((byte) => ~byte);
}
