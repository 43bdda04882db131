import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { playground, wadi } from "./programs";
import { ROOT, add, button, card, table, test } from "./site";

test("wadi playground opens the project and its runs, and serves nothing else", async ({ page }, info) => {
  test.slow(true, "it compiles a new crate, with all its dependencies the first time");
  info.outputPath();
  wadi(info.outputDir, "new", "demo");
  const folder = info.outputPath("demo");
  writeFileSync(join(folder, "secret.json"), "{}");
  wadi(folder, "run");
  const { url, stop } = await playground(folder);
  try {
    await page.goto(url);
    await expect(table(page)).toContainText("-1.06440537460975");
    await page.getByRole("navigation", { name: "Files" }).getByRole("button", { name: ".rs" }).click();
    await expect(page.locator(".cm-content")).toContainText("fn spend_per_signup");
    await button(page, "Runs").click();
    const report = page.waitForEvent("popup");
    await page.locator(".runs a").click();
    await expect((await report).locator("body")).toContainText("spend_z");

    expect(await (await fetch(new URL("project.json", url))).text()).not.toContain("secret");
    for (const path of [
      "/project.json",
      `/${"0".repeat(32)}/project.json`,
      "secret.json",
      "..%2Fwadi.toml",
    ]) {
      expect((await fetch(new URL(path, url))).status).toBe(404);
    }
    expect(() => wadi(folder, "playground", "--listen", "0.0.0.0:0")).toThrow("only on loopback");
  } finally {
    stop();
  }
});

test("a hub's catalogue links each module into it", async ({ page, site }) => {
  const hub = `oci+file://${site.folder}/hub`;
  wadi(
    site.folder,
    "publish",
    join(ROOT, "examples/python/features.py"),
    `${hub}/growth/features:1.0.0`,
    "--license",
    "MIT",
    "--owner",
    "growth",
  );
  wadi(site.folder, "hub", "site", "--hub", hub, "--playground", "-o", ".");
  await page.goto(`${site.origin}/modules/growth/features.html`);
  await page.getByRole("link", { name: "Open in the playground" }).click();
  await expect(card(page, "spend_z")).toBeVisible();
  await button(page, "Setup").click();
  await add(page, "Inputs", "spend", "[1, 3]");
  await add(page, "Inputs", "signups", "[8, 8]");
  await button(page, "Results").click();
  await expect(table(page)).toContainText("0.375");
});
