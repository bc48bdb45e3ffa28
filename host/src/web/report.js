// Renders a run's stats. Text from a job always becomes a text node, never markup.

const SVG_TAGS = ["svg", "rect", "line", "text", "title"];
const WIDTH = 960;
const MARGIN = 90;
const MAX_BARS = 200;

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export function createElement(tag, attributes, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  for (const child of children.flat()) node.append(child);
  return node;
}

/** @type {(kind: string, headings: string[], rows: Child[][]) => Element} */
export function createTable(kind, headings, rows) {
  /** @type {(tag: string, cells: Child[]) => Element} */
  const row = (tag, cells) =>
    createElement("tr", {}, cells.map((cell) => createElement(tag, {}, cell)));
  const body = rows.map((cells) => row("td", cells));
  return createElement("table", { class: kind }, row("th", headings), body);
}

/** @param {number} bytes */
function formatSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} number */
const formatCount = (number) => number.toLocaleString("en");
/** @param {number} seconds */
const formatTime = (seconds) => `${+seconds.toPrecision(3)} s`;
/** @param {number[]} numbers */
const maximum = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** @type {(title: string, ...body: Child[]) => Element} */
const createSection = (title, ...body) =>
  createElement("section", {}, createElement("h2", {}, title), ...body);
/** @type {(x: number, y: number, anchor: string, text: string) => Element} */
const createLabel = (x, y, anchor, text) =>
  createElement("text", { x, y, "text-anchor": anchor }, text);
/** @type {(attributes: Attributes, tooltip: string) => Element} */
const createBar = (attributes, tooltip) =>
  createElement("rect", attributes, createElement("title", {}, tooltip));
/** @type {(name: string, height: number, ...marks: Child[]) => Element} */
const createChart = (name, height, ...marks) => {
  const viewBox = `0 0 ${WIDTH} ${height}`;
  return createElement("svg", { viewBox, role: "img", "aria-label": name }, ...marks);
};

/** @param {Stats} stats */
function renderTimeline({ timeline: spans, seconds }) {
  const workers = maximum(spans.map((span) => span.worker)) + 1;
  const rowHeight = Math.min(26, 600 / workers);
  const bottom = workers * rowHeight;
  /** @param {number} time */
  const x = (time) => MARGIN + (time / seconds) * (WIDTH - MARGIN - 30);
  /** @param {string} phase */
  const getPhaseClass = (phase) => ["map", "reduce"].find((name) => phase.endsWith(name)) ?? "other";
  const tasks = spans.map(({ phase, worker, tasks, start, end }) => {
    const width = Math.max(0.6, x(end) - x(start) - 0.6);
    const bounds = { x: x(start), y: worker * rowHeight, width, height: 0.8 * rowHeight };
    const tooltip = `${phase}: ${tasks} in ${formatTime(end - start)}`;
    return createBar({ ...bounds, class: getPhaseClass(phase) }, tooltip);
  });
  const rows = [...Array(workers).keys()]
    .filter((worker) => worker % Math.ceil(15 / rowHeight) === 0)
    .map((worker) => createLabel(MARGIN - 10, worker * rowHeight + 14, "end", `worker ${worker}`));
  const ticks = [0, 1, 2, 3, 4].flatMap((quarter) => {
    const time = (seconds * quarter) / 4;
    const line = createElement("line", { x1: x(time), x2: x(time), y1: 0, y2: bottom });
    return [line, createLabel(x(time), bottom + 15, "middle", formatTime(time))];
  });
  const phaseClasses = new Set(spans.map((span) => getPhaseClass(span.phase)));
  const legend = [...phaseClasses].flatMap((name, index) => [
    createBar({ x: MARGIN + 90 * index, y: bottom + 28, width: 11, height: 11, class: name }, name),
    createLabel(MARGIN + 90 * index + 16, bottom + 38, "start", name),
  ]);
  return createChart("Timeline of the tasks", bottom + 44, ticks, tasks, rows, legend);
}

/**
 * With many parts, a bar represents the largest of several.
 * @param {PartSize[]} parts
 */
function renderPartChart(parts) {
  const height = 120;
  const step = Math.ceil(parts.length / MAX_BARS);
  const shown = Array.from({ length: Math.ceil(parts.length / step) }, (_, index) =>
    parts.slice(index * step, (index + 1) * step).reduce((a, b) => (b.bytes > a.bytes ? b : a)),
  );
  const maxBytes = Math.max(1, maximum(shown.map((part) => part.bytes)));
  const width = Math.min(90, (WIDTH - MARGIN - 30) / shown.length);
  const marks = shown.flatMap(({ part, bytes, records }, index) => {
    const x = MARGIN + index * width;
    const barHeight = (height * bytes) / maxBytes;
    const bounds = { x, y: 10 + height - barHeight, width: 0.85 * width, height: barHeight };
    const tooltip = `part ${part}: ${formatSize(bytes)}, ${formatCount(records)} records`;
    const mark = createBar({ ...bounds, class: "reduce" }, tooltip);
    const hasLabel = index % Math.ceil(50 / width) === 0;
    if (!hasLabel) return [mark];
    return [mark, createLabel(x + 0.42 * width, height + 26, "middle", String(part))];
  });
  const axis = createLabel(MARGIN - 10, 14, "end", formatSize(maxBytes));
  const caption = createLabel(MARGIN - 10, height + 26, "end", "part");
  return createChart("Bytes in each part", height + 40, marks, axis, caption);
}

/** @type {(shuffle: Skew, stages: number) => Element} */
function renderSkew({ stage, parts, heaviest_keys: keys }, stages) {
  const bytes = parts.map((part) => part.bytes);
  const records = sum(parts.map((part) => part.records));
  const ratio = (maximum(bytes) * parts.length) / Math.max(1, sum(bytes));
  const spread = parts.length > 1 ? `; the largest is ${ratio.toFixed(2)} times the mean` : "";
  /** @param {{ records: number }} key */
  const formatShare = (key) => `${((100 * key.records) / records).toFixed(1)}%`;
  const rows = keys.map((key) => [key.key, formatCount(key.records), formatShare(key)]);
  const inParts = parts.length > 1 ? `${formatCount(parts.length)} parts` : "one part";
  const summary = `${formatCount(records)} records after any combining, in ${inParts}${spread}.`;
  return createSection(
    stages > 1 ? `Skew in stage ${stage}` : "Skew",
    createElement("p", {}, summary),
    renderPartChart(parts),
    rows.length ? createTable("figures", ["Heaviest keys", "Records", "Share"], rows) : [],
  );
}

/** @param {Stats} stats */
export function renderReport(stats) {
  const { job, ...builtIn } = stats.counters;
  /** @param {string} name */
  const formatName = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
  /** @type {(name: string, value: number) => string} */
  const formatValue = (name, value) => (name.includes("bytes") ? formatSize : formatCount)(value);
  const counters = [
    ...Object.entries(job).map(([name, value]) => [name, formatCount(value)]),
    ...Object.entries(builtIn)
      .filter(([, value]) => value > 0)
      .map(([name, value]) => [formatName(name), formatValue(name, value)]),
  ];
  const phases = stats.phases.map(({ name, seconds }) => [name, `${seconds.toFixed(3)} s`]);
  const memory = stats.peak_memory ? `, with at most ${formatSize(stats.peak_memory)} of memory` : "";
  return [
    createElement("p", {}, `Finished in ${formatTime(stats.seconds)}${memory}.`),
    createSection("Timeline", renderTimeline(stats)),
    ...stats.shuffles.map((shuffle) => renderSkew(shuffle, stats.shuffles.length)),
    createElement(
      "div",
      { class: "columns" },
      createSection("Counters", createTable("figures", ["Counter", "Value"], counters)),
      createSection("Phases", createTable("figures", ["Phase", "Time"], phases)),
    ),
  ];
}
