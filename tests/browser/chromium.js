import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { chromium } from "playwright-core";

const SCREENSHOTS = `${import.meta.dirname}/../../target/screenshots`;

/** Runs `steps` on `url` in the Chromium on the PATH. Any script error, dialog or image fails it. */
export async function visit(url, steps) {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  const errors = [];
  page.setDefaultTimeout(100_000);
  page.on("pageerror", (error) => errors.push(error));
  page.on("dialog", (dialog) => errors.push(dialog.message()));
  mkdirSync(SCREENSHOTS, { recursive: true });
  await page.goto(url);
  await steps(page, async (name) => {
    assert.equal(await page.locator("img, b").count(), 0);
    await page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, fullPage: true });
  });
  await browser.close();
  assert.deepEqual(errors, []);
}
