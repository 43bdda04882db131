// For the benchmark: opens the project in the working folder. For each count on stdin, it runs that many
// times and prints the mean in seconds, as the page gives it.

import { createInterface } from "node:readline";
import { chromium } from "@playwright/test";
import { launchOptions, playground } from "./programs";

const [folder, results] = process.argv.slice(-2) as [string, string];
const [served, browser] = [await playground(folder), await chromium.launch(launchOptions)];
const page = await browser.newPage();
await page.goto(served.url);
const saved = page.waitForEvent("download", { timeout: 0 });
await page.getByRole("button", { name: "Parquet" }).click({ timeout: 120_000 });
await (await saved).saveAs(results);
console.log("ready");
for await (const count of createInterface(process.stdin)) {
  let total = 0;
  for (let run = 0; run < Number(count); run++) {
    await page.getByRole("textbox", { name: "wadi.toml" }).press("Enter");
    await page.locator("[aria-busy=false]").waitFor();
    total += Number(await page.locator("[data-milliseconds]").getAttribute("data-milliseconds"));
  }
  console.log(total / Number(count) / 1000);
}
served.stop();
await browser.close();
