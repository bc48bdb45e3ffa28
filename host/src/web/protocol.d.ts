/** What the pages read of the JSON that `/v1/openapi.json` describes. */

interface PartSize {
  part: number;
  records: number;
  bytes: number;
}

interface Skew {
  stage: number;
  parts: PartSize[];
  heaviest_keys: { key: string; records: number }[];
}

interface Stats {
  seconds: number;
  phases: { name: string; seconds: number }[];
  counters: Record<string, number> & { job: Record<string, number> };
  peak_memory: number | null;
  shuffles: Skew[];
  timeline: { phase: string; worker: number; tasks: number; start: number; end: number }[];
}

interface Job {
  id: number;
  name: string;
  paths: string[];
  status: string;
  submitted: string;
  progress: { phase: string; done: number; total: number | null } | null;
  failure: { message: string } | null;
  stats: Stats | null;
  log_size: number;
}

type Child = Node | string | (Node | string)[];
type Attributes = Record<string, string | number>;
