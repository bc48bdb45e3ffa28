/** The builder that defines a job's stages. */

import { checkUnsigned } from "./integers.ts";
import type { Type } from "./types.ts";

export type Types<K, V> = [key: Type<K>, value: Type<V>];
export type Pairs<K, V> = Iterable<[K, V]>;

/** The position of a record in the input. The object is reused for the next record. */
export interface RecordPosition {
  path: string;
  /** In bytes, from the start of the file. */
  offset: number;
  label: string;
}

interface Hooks<K, V> {
  setup?(): void;
  finish?(): Pairs<K, V>;
}

/** It sees one split. */
export interface Mapper<Item, K, V> extends Hooks<K, V> {
  map(item: Item, position: RecordPosition): Pairs<K, V> | void;
}

/** It sees one partition, in key order. */
export interface Reducer<Key, Value, K, V> extends Hooks<K, V> {
  reduce(key: Key, values: IterableIterator<Value>): Pairs<K, V> | void;
}

export interface Source {
  plan: object;
  labels: string[];
  kind?: Type<unknown>;
  /** How many fields a record has, if the mapper gets them as an array. */
  fieldCount?: number;
}

export interface Step {
  types: Types<unknown, unknown>;
  /** `second` is a mapper's record position, or a reducer's values. */
  run(item: unknown, second: unknown): Pairs<unknown, unknown> | void;
  /** Only a step with state has them. */
  hooks?: Hooks<unknown, unknown>;
}

export interface Stage {
  mapper: Step;
  shuffles?: boolean;
  merge?(accumulator: unknown, value: unknown): unknown;
  groupsByFirst?: boolean;
  partitioner?(key: unknown, partitionCount: number): number;
  totalOrder?: boolean;
  parts?: { count: number; fixed: boolean };
  reducer?: Step;
  repeat?: { first: number; counter: string; maxRounds: number };
}

export interface Delimiters {
  separator?: string;
  terminator?: string;
}

export interface Job extends Required<Delimiters> {
  source: Source;
  stages: Stage[];
}

export function getLastStep(stage: Stage): Step {
  return stage.reducer ?? stage.mapper;
}

/** A job whose next step is a mapper. After a stage, that gets each pair as an array. */
export class Flow<Item> {
  constructor(
    readonly source: Source,
    readonly stages: Stage[],
  ) {}

  /** Starts a stage with a mapper that treats each record on its own. */
  map<K, V>(types: Types<K, V>, run: NoInfer<Mapper<Item, K, V>["map"]>): Mapped<K, V> {
    return new Mapped(this, { mapper: { types, run } });
  }

  /** Starts a stage with a mapper that keeps state. */
  mapWith<K, V>(types: Types<K, V>, hooks: NoInfer<Mapper<Item, K, V>>): Mapped<K, V> {
    return new Mapped(this, { mapper: { types, run: hooks.map.bind(hooks), hooks } });
  }

  /** Runs the added stages again on their own output while a round adds to the counter. */
  repeatWhile(counter: string, maxRounds: number, add: (flow: this) => Flow<Item>): Flow<Item> {
    checkUnsigned("the maximum round count", maxRounds, 32);
    const { stages } = add(this);
    const repeat = { first: this.stages.length, counter, maxRounds };
    return new Flow(this.source, [...stages.slice(0, -1), { ...stages[stages.length - 1], repeat }]);
  }

  /** Ends the job, writing each pair as a line of fields. */
  write({ separator = "\t", terminator = "\n" }: Delimiters = {}): Job {
    const stages = [...this.stages];
    const last = stages[stages.length - 1];
    if (last.repeat) {
      // The last round is not known in advance, so an extra stage writes the output.
      const run = (pair: [unknown, unknown]) => [pair];
      stages.push({ mapper: { types: getLastStep(last).types, run } });
    }
    return { source: this.source, stages, separator, terminator };
  }
}

/** A stage that has its mapper. */
export class Mapped<K, V> {
  constructor(
    private readonly flow: Pick<Flow<unknown>, "source" | "stages">,
    private readonly stage: Stage,
  ) {}

  /** Merges values of equal keys before the shuffle, any number of times and in any order. */
  combine(merge: (accumulator: V, value: V) => V): Mapped<K, V> {
    if (this.stage.groupsByFirst) throw new Error("call `combine` before `groupByFirst`");
    return this.configureShuffle({ merge });
  }

  /** A secondary sort: the reducer gets each group, and its `[order, value]` sorted by order. */
  groupByFirst<G, O>(this: Mapped<[G, O], V>): Mapped<G, [O, V]> {
    if (this.stage.partitioner) throw new Error("call `partition` after `groupByFirst`");
    if (this.stage.mapper.types[0].members?.length !== 2) {
      throw new Error("`groupByFirst` needs a key that is a tuple of two");
    }
    return this.configureShuffle({ groupsByFirst: true });
  }

  /** Chooses each key's partition, given the partition count, instead of Hadoop's hash. */
  partition(partitioner: (key: K, partitionCount: number) => number): Mapped<K, V> {
    return this.configureShuffle({ partitioner, totalOrder: false });
  }

  /** Divides the keys so that the parts, concatenated, are sorted. */
  totalOrder(): Mapped<K, V> {
    return this.configureShuffle({ partitioner: undefined, totalOrder: true });
  }

  /** Sets the partition count. In the last stage --reducers overrides it, unless it is fixed. */
  reducers(count: number, { fixed = false } = {}): Mapped<K, V> {
    checkUnsigned("the reducer count", count, 32);
    return this.configureShuffle({ parts: { count, fixed } });
  }

  /** Ends the stage with a reducer that treats each key on its own, on every core. */
  reduce<A, B>(types: Types<A, B>, run: NoInfer<Reducer<K, V, A, B>["reduce"]>): Flow<[A, B]> {
    return this.configureShuffle({ reducer: { types, run } }).endStage();
  }

  /** Ends the stage with a reducer that keeps state. */
  reduceWith<A, B>(types: Types<A, B>, hooks: NoInfer<Reducer<K, V, A, B>>): Flow<[A, B]> {
    const reducer = { types, run: hooks.reduce.bind(hooks), hooks };
    return this.configureShuffle({ reducer }).endStage();
  }

  /** Ends the stage with no reducer: the pairs come out as they are, sorted by key. */
  sort(): Flow<[K, V]> {
    if (this.stage.groupsByFirst) throw new Error("`sort` cannot follow `groupByFirst`");
    return this.configureShuffle({}).endStage();
  }

  /** Ends the job as map-only: the pairs are written unsorted, one part for each split. */
  write(delimiters?: Delimiters): Job {
    if (this.stage.shuffles) throw new Error("call `reduce` or `sort` before `write`");
    return this.endStage().write(delimiters);
  }

  private configureShuffle<A, B>(settings: Partial<Stage>): Mapped<A, B> {
    return new Mapped(this.flow, { ...this.stage, shuffles: true, ...settings });
  }

  private endStage<Item>(): Flow<Item> {
    return new Flow(this.flow.source, [...this.flow.stages, this.stage]);
  }
}
