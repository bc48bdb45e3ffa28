/** The component's exports. Only `mapwasm build` bundles this, with the job beside it. */

import * as host from "mapwasm:job/host@0.1.0";
import { ByteWriter } from "../bytes.ts";
import * as context from "../context.ts";
import { getLastStep, type Job, type Stage, type Step } from "../flow.ts";
import { toExactNumber } from "../integers.ts";
import type { Definition, Parameter } from "../parameters.ts";
import * as batches from "./batches.ts";
import { Combiner, flushContext, OutputCollector, writeNamed, type Sink } from "./collector.ts";
import { describeJob } from "./plan.ts";

/** Maps each line of the bundle to its location in the job's source. The build appends it. */
declare const MAPWASM_LOCATIONS: Record<string, string>;

interface Task {
  stage: number;
  round: number;
  phase: "map-phase" | "reduce-phase";
  index: number;
  parts: number;
  combineAllowance: number;
  counters: { name: string; value: bigint }[];
}

export function createExports(definition: Definition) {
  const declared = Object.entries(definition.parameters);
  let job: Job, stageIndex: number, step: Step, sink: Sink;
  Object.assign(context.services, { write: writeNamed, readSideFile });

  function processBatch({ count, visit }: batches.Items): void {
    let index = 0;
    try {
      for (; index < count; index++) sink.collect(visit(index, step.run) ?? []);
    } catch (error) {
      host.fail(formatError(error), index);
    }
    runOrFail(() => {
      sink.flush();
      flushContext();
    });
  }

  return {
    parameters: () =>
      declared.map(([name, parameter]) => ({
        name,
        typeName: parameter.type.name,
        help: parameter.help ?? "",
        default: formatDefault(parameter),
      })),

    configure(texts: string[]): object {
      try {
        const values = declared.map(([name, parameter], index) => [
          name,
          parseParameter(name, parameter, texts[index]),
        ]);
        job = definition.build(Object.fromEntries(values) as Record<string, unknown>);
        // Every instance would repeat what was counted or written here, so the host refuses it.
        flushContext();
        return describeJob(job);
      } catch (error) {
        throw formatError(error);
      }
    },

    start(task: Task): void {
      context.task.counters = new Map(
        task.counters.map(({ name, value }) => [name, toExactNumber(value)]),
      );
      context.task.round = task.round;
      context.task.index = task.index;
      stageIndex = task.stage;
      const stage = job.stages[stageIndex];
      const isMapTask = task.phase === "map-phase";
      step = isMapTask ? stage.mapper : getLastStep(stage);
      sink = isMapTask ? createMapSink(stage, task) : new OutputCollector(step.types);
      runOrFail(() => step.hooks?.setup?.());
    },

    map(records: batches.Records): void {
      const previous = job.stages[stageIndex - 1] as Stage | undefined;
      const pairTypes = previous && getLastStep(previous).types;
      processBatch(batches.readRecords(records, job.source, pairTypes));
    },

    generate(first: bigint, count: number): void {
      processBatch({ count, visit: (index, run) => run(Number(first) + index, undefined) });
    },

    reduce(groups: batches.Groups): void {
      processBatch(batches.readGroups(groups, job.stages[stageIndex]));
    },

    finish: () =>
      runOrFail(() => {
        sink.collect(step.hooks?.finish?.() ?? []);
        const eliminatedCount = sink.finish();
        flushContext();
        return BigInt(eliminatedCount);
      }),
  };
}

function createMapSink(stage: Stage, { parts, combineAllowance }: Task): Sink {
  const { mapper, groupsByFirst, partitioner, merge } = stage;
  const getPartition = (key: unknown) => {
    const partition = partitioner!(groupsByFirst ? (key as unknown[])[0] : key, parts);
    if (partition >>> 0 === partition) return partition;
    throw new RangeError(`the partitioner sent the key ${String(key)} to partition ${partition}`);
  };
  const collector = new OutputCollector(mapper.types, groupsByFirst, partitioner && getPartition);
  if (!merge || !combineAllowance) return collector;
  return new Combiner(stage, merge, combineAllowance, collector);
}

function formatDefault({ default: value }: Parameter<unknown>): string | undefined {
  if (value === undefined) return undefined;
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function parseParameter(name: string, parameter: Parameter<unknown>, input: string): unknown {
  if (input === formatDefault(parameter)) return parameter.default;
  try {
    return parameter.type.parse!(input);
  } catch {
    throw `-D ${name}=${input} is not a valid ${parameter.type.name}`;
  }
}

function readSideFile(name: string): Uint8Array {
  const contents = new ByteWriter();
  for (;;) {
    const chunk = host.readSideFile(name, BigInt(contents.length), 1 << 20);
    if (chunk.length === 0) return contents.bytes();
    contents.push(chunk);
  }
}

function runOrFail<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    return host.fail(formatError(error), undefined);
  }
}

/** The exception, then the job's own frames. */
function formatError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if ("payload" in error) return String(error.payload);
  const frames = [...(error.stack ?? "").matchAll(/^(.*)@.*bundle\.js:(\d+):\d+$/gm)];
  const jobFrames = frames.filter(([, , line]) => line in MAPWASM_LOCATIONS).slice(0, 12);
  const lines = jobFrames.map(
    ([, name, line]) => `at ${name || "<anonymous>"} (${MAPWASM_LOCATIONS[line]})`,
  );
  return [String(error), ...lines].join("\n    ");
}
