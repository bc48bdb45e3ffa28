/** Conversions between JavaScript's numbers and the integers of job.wit. */

/** The bindings silently wrap a value that is out of range, and truncate a fraction. */
export function checkUnsigned(name: string, value: number, bitCount: number): void {
  if (!Number.isInteger(Number(value)) || value < 0 || value >= 2 ** bitCount) {
    const maximum = 2n ** BigInt(bitCount) - 1n;
    throw new RangeError(`${name} is ${value}; expected an integer from 0 to ${maximum}`);
  }
}

/** Returns a number, or `value` itself if it is not a safe integer. */
export function toExactNumber(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
