import assert from "node:assert/strict";
import test from "node:test";
import { total, words } from "./job.js";

test("splits words", () => {
  assert.deepEqual([...words("  to\tbe,")].flat(), ["to", 1, "be,", 1]);
});

test("sums counts", () => {
  assert.deepEqual([...total("to", [1, 2])], [["to", 3]]);
});
