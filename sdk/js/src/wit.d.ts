/** The `host` interface of job.wit, as componentize-js presents it. */
declare module "mapwasm:job/host@0.1.0" {
  export interface Column {
    data: Uint8Array;
    ends: Uint32Array;
  }
  export interface Values {
    items: Column;
    continued: boolean;
  }
  export function emit(data: Uint8Array, ends: Uint32Array, parts: Uint32Array): void;
  export function write(name: string, layout: object, data: Uint8Array, ends: Uint32Array): void;
  export function moreValues(): Values;
  export function count(name: string, amount: bigint): void;
  export function readSideFile(name: string, offset: bigint, length: number): Uint8Array;
  export function fail(message: string, at: number | undefined): never;
}
