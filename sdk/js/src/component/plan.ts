/** Describes a job to the host. */

import { getLastStep, type Job, type Stage, type Types } from "../flow.ts";

export function describeJob({ source, stages, separator, terminator }: Job): object {
  const lastStep = getLastStep(stages[stages.length - 1]);
  return {
    source: source.plan,
    stages: stages.map((stage) => ({
      independentRecords: !stage.mapper.hooks,
      shuffle: stage.shuffles ? describeShuffle(stage) : undefined,
      repeat: stage.repeat,
    })),
    output: { layout: describePair(lastStep.types), separator, terminator },
  };
}

export function describePair([key, value]: Types<unknown, unknown>): object {
  return { key: key.fields(true), value: value.fields(true) };
}

function describeShuffle({ mapper, groupsByFirst, reducer, ...stage }: Stage): object {
  const [key] = mapper.types;
  const [group] = (groupsByFirst && key.members) || [key];
  return {
    key: key.fields(!groupsByFirst),
    groupFields: group.fields(false).length,
    combines: Boolean(stage.merge),
    partitioner: stage.partitioner ? "custom" : stage.totalOrder ? "total-order" : "hash",
    parts: stage.parts ?? { count: 1, fixed: false },
    reducer: reducer ? (reducer.hooks ? "whole-part" : "independent") : "absent",
  };
}
