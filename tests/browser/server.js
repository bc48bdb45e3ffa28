// Jobs 1 and 2 have succeeded, 3 has failed, 4 runs until it is stopped, and 5 waits for it.

import assert from "node:assert/strict";
import { visit } from "./chromium.js";

const markup = process.argv[2];

await visit(process.env.MAPWASM_SERVER, async (page, takeScreenshot) => {
  const signIn = async (token) => {
    await page.getByLabel("Your token").fill(token);
    await page.getByRole("button", { name: "Sign in" }).click();
  };
  const open = async (job) => {
    await page.getByRole("link", { name: "mapwasm" }).click();
    await page.getByRole("link", { name: job, exact: true }).click();
  };
  const row = (text) => page.getByRole("row").filter({ hasText: text });

  await signIn("wrong");
  await page.getByRole("alert").getByText("wrong or revoked").waitFor();
  await signIn(process.env.MAPWASM_TOKEN);
  await row("/sorted").getByText("queued").waitFor();
  await row("/endless4").getByText("map 0%").waitFor();
  await row("/<b>bold</b>").getByText("succeeded").waitFor();
  await takeScreenshot("jobs");

  await row("/endless4").getByRole("button", { name: "Cancel" }).click();
  await row("/endless4").getByText("killed").waitFor();
  await row("/sorted").getByText("succeeded").waitFor();

  await open("1");
  await page.getByRole("cell", { name: markup, exact: true }).waitFor();
  assert.equal(await page.getByLabel("Bytes in each part").locator("rect").count(), 5);
  await takeScreenshot("job");
  await open("2");
  await page.locator("#log").getByText(`saw ${markup}`).waitFor();
  await takeScreenshot("log");
  await open("3");
  await page.getByText(`line 1: ${markup}`).waitFor();
  await takeScreenshot("failure");

  await page.getByRole("button", { name: "Sign out" }).click();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});
