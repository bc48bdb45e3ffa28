import assert from "node:assert/strict";
import { visit } from "./chromium.js";

const [path, heaviestKey] = process.argv.slice(2);

await visit(`file://${path}`, async (page, takeScreenshot) => {
  await page.getByRole("cell", { name: heaviestKey, exact: true }).waitFor();
  assert.equal(await page.getByLabel("Bytes in each part").locator("rect").count(), 4);
  assert.ok((await page.getByLabel("Timeline of the tasks").locator("rect.reduce").count()) > 4);
  await takeScreenshot("report");
});
