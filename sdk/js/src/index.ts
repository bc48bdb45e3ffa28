/**
 * Write mapwasm jobs in JavaScript or TypeScript. Mappers and reducers are generators of pairs, and
 * the job is the default export of job.js or job.ts.
 */
export { count, sideFile, task, writeTo } from "./context.ts";
export * from "./types.ts";
export type { Job, Pairs, RecordPosition as Place } from "./flow.ts";
export { job } from "./parameters.ts";
export { columns, fixedLength, keyValues, lines, rows, wholeFiles } from "./sources.ts";
