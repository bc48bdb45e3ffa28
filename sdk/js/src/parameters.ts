import type { Job } from "./flow.ts";
import type { Type } from "./types.ts";

export interface Parameter<T> {
  type: Type<T>;
  help?: string;
  /** Without one, the user must give the parameter. */
  default?: NoInfer<T>;
}

export interface Definition {
  parameters: Record<string, Parameter<unknown>>;
  build(values: Record<string, unknown>): Job;
}

/** Describes a job and its -D parameters. `build` runs once in every instance. */
export function job<T extends Record<string, unknown>>(
  parameters: { [Name in keyof T]: Parameter<T[Name]> },
  build: (values: T) => Job,
): Definition {
  return { parameters, build };
}
