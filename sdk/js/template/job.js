// Counts words. They are split at ASCII whitespace.

import { int, job, lines, text } from "mapwasm";

/**
 * @param {string} line
 * @returns {import("mapwasm").Pairs<string, number>}
 */
export function words(line) {
  return (line.match(/[^ \t\f]+/g) ?? []).map((word) => [word, 1]);
}

/**
 * @param {string} word
 * @param {Iterable<number>} counts
 * @returns {import("mapwasm").Pairs<string, number>}
 */
export function* total(word, counts) {
  let sum = 0;
  for (const count of counts) sum += count;
  yield [word, sum];
}

export default job({}, () =>
  lines(text)
    .map([text, int], words)
    .combine((a, b) => a + b)
    .reduce([text, int], total)
    .write(),
);
