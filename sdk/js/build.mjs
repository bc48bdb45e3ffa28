// Bundles a job with the SDK and makes it a component: node build.mjs JOB.js OUTPUT.wasm

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import { relative, resolve } from "node:path";
import { argv, exit } from "node:process";
import { componentize } from "@bytecodealliance/componentize-js";
import { build } from "esbuild";

const [source, output] = argv.slice(2);
const sdkDirectory = import.meta.dirname;
const bundlePath = resolve(sdkDirectory, "../../build/bundle.js");

const { outputFiles } = await build({
  stdin: {
    contents: `
      import definition from ${JSON.stringify(resolve(source))};
      import { createExports } from "./src/component/exports.ts";
      export const { parameters, configure, start, map, generate, reduce, finish } =
        createExports(definition);`,
    resolveDir: sdkDirectory,
  },
  alias: { mapwasm: resolve(sdkDirectory, "src/index.ts") },
  external: ["mapwasm:*"],
  bundle: true,
  format: "esm",
  sourcemap: "external",
  outfile: bundlePath,
  write: false,
}).catch(() => exit(1));

// Lets a stack trace name the lines of the job's own files.
const [sourceMap, bundle] = outputFiles.map((file) => file.text);
const origins = new SourceMap(JSON.parse(sourceMap));
const locations = bundle.split("\n").flatMap((line, index) => {
  const entry = origins.findEntry(index, line.length);
  if (!("originalSource" in entry)) return [];
  const path = resolve(bundlePath, "..", entry.originalSource);
  const isJobSource = !path.startsWith(sdkDirectory);
  return isJobSource ? [[index + 1, `${relative(".", path)}:${entry.originalLine + 1}`]] : [];
});
await mkdir(resolve(bundlePath, ".."), { recursive: true });
const table = JSON.stringify(Object.fromEntries(locations));
await writeFile(bundlePath, `${bundle}var MAPWASM_LOCATIONS = ${table};\n`);

const options = {
  sourcePath: bundlePath,
  // As text, because componentize-js cannot read files under the latest of its own dependencies.
  witWorld: await readFile(resolve(sdkDirectory, "../../wit/job.wit"), "utf8"),
};
const { component } = await componentize({ ...options, disableFeatures: ["http", "fetch-event"] });
await writeFile(output, component);
