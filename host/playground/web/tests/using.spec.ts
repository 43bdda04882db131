import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "@playwright/test";
import { unzipSync } from "fflate";
import { wadi } from "./programs";
import {
  ROOT,
  add,
  button,
  card,
  csv,
  downloaded,
  drop,
  problems,
  replaceText,
  settled,
  table,
  test,
} from "./site";

const SPEND_Z = "-1.06440537460975";

test("the first result needs under 3 MB, and Python gives the same", async ({ page, site }) => {
  site.served.length = 0;
  await page.goto(site.url);
  await expect(table(page)).toContainText(SPEND_Z);
  const bytes = site.served.reduce((sum, file) => sum + file.gzipped(), 0);
  console.log(`the first result took ${bytes} bytes, with gzip`);
  expect(bytes).toBeLessThan(3e6);
  const first = await csv(page);

  await page.locator(".cm-content").press("Enter");
  await expect(page.getByText("twin in Rust")).toBeHidden();
  await settled(page);
  expect(site.served.some(({ path }) => path.includes("python"))).toBe(true);
  const sorted = (text) =>
    text.split("\n").map((line) =>
      line
        .split(",")
        .sort()
        .map((cell) => Number(cell).toFixed(12)),
    );
  expect(sorted(await csv(page))).toEqual(sorted(first));
});

test("the tour", async ({ page, site }) => {
  const inspector = page.getByRole("complementary", { name: "Node" });
  await page.goto(site.url);
  await button(page, "Add a node").click();
  await expect(table(page)).toContainText("is_cheap");
  await expect(inspector).toContainText("6 rows");
  await button(page, "Next").click();
  await button(page, "Add an aggregate").click();
  await expect(page.locator(".scalars")).toHaveText("total_signups761");

  await button(page, "Next").click();
  await expect(table(page)).toContainText("is_summer");
  await button(page, "Move north").click();
  await expect(problems(page)).toContainText("rewired: is_summer");

  await button(page, "Next").click();
  await expect(problems(page)).toContainText("gs://people/absenteeism.csv was read from bundled sample data");
  const fromGcp = await csv(page);
  await button(page, "Swap to Azure").click();
  await expect(problems(page)).toContainText("az://people/absenteeism.csv was read from bundled sample data");
  await expect(problems(page)).toContainText("new code: raw_data_set");
  expect(await csv(page)).toEqual(fromGcp);

  await button(page, "Next").click();
  await button(page, "Lower the limit to 50").click();
  await expect(problems(page)).toContainText("`age` fails the check");
  await expect(table(page)).toBeHidden();

  await button(page, "Next").click();
  await expect(problems(page)).toContainText("node `lookup` of module `vendor` lacks a grant");
  await button(page, "Grant it the network").click();
  await expect(problems(page)).toContainText("pii");
  await button(page, "Finish").click();
});

test("edited Python runs, survives a reload and a link, and is the same in the command", async ({
  page,
  context,
  site,
}, info) => {
  await page.goto(site.url);
  await replaceText(
    page,
    "def per_week(spend: float, weeks: int) -> float:\n    print('hi')\n    return spend / weeks\n",
  );
  await expect(problems(page)).toContainText("`weeks`");
  await button(page, "Setup").click();
  await add(page, "Inputs", "weeks", "0");
  await button(page, "Results").click();
  await expect(problems(page)).toContainText("ZeroDivisionError");
  await expect(page.locator(".cm-lintRange-error")).toHaveText("return spend / weeks");
  await button(page, "Setup").click();
  await add(page, "Inputs", "weeks", "8");
  await button(page, "Results").click();
  await expect(table(page)).toContainText("6.25");
  await expect(problems(page)).toContainText("per_week: hi");
  await page.reload();
  await expect(table(page)).toContainText("6.25");

  for (const [path, bytes] of Object.entries(unzipSync(await downloaded(page, "Download")))) {
    mkdirSync(dirname(info.outputPath(path)), { recursive: true });
    writeFileSync(info.outputPath(path), bytes);
  }
  expect(readFileSync(info.outputPath("README.txt"), "utf8")).toContain("wadi run --input weeks=8");
  expect(wadi(info.outputDir, "run", "--input", "weeks=8", "--format", "csv")).toBe(await csv(page));

  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Share").click();
  await expect(page.getByText("The link is copied")).toBeVisible();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  await page.getByLabel("Open").selectOption("empty");
  await expect(table(page)).toBeHidden();
  await page.goto(link);
  await expect(table(page)).toContainText("6.25");
});

test("a dropped component and dropped data give the command's values", async ({ page, site }, info) => {
  const real = join(process.env.WADI_TEST_DATA ?? join(ROOT, "../shared/data"), "absenteeism.csv");
  const data = existsSync(real) ? real : join(ROOT, "examples/absenteeism/data/absenteeism.csv");
  console.log(
    existsSync(real) ? "with the public data set" : "with made-up data: WADI_TEST_DATA lacks the public set",
  );
  const [component, outputs] = [info.outputPath("features.wasm"), ["age_z", "has_pet", "is_summer"]];
  wadi(ROOT, "build", "examples/absenteeism/modules/features", "-o", component);
  const flags = [
    "--module",
    `features=${component}`,
    "--config",
    "hemisphere=south",
    "--config",
    "features=age_z",
    "--from",
    data,
  ];
  const expected = wadi(info.outputDir, "run", ...outputs, ...flags, "--format", "csv");
  wadi(info.outputDir, "run", "age", "pet", "month_of_absence", ...flags, "--to", "three.parquet");

  await page.goto(site.url);
  await page.getByLabel("Open").selectOption("empty");
  await replaceText(
    page,
    `outputs = ${JSON.stringify(outputs)}\nconfig = { hemisphere = "south", features = "age_z" }\n`,
  );
  await drop(page, "features.wasm", readFileSync(component));
  await expect(card(page, "age_z")).toBeVisible();
  for (const file of [data, info.outputPath("three.parquet")]) {
    const name = file.replace(/.*\//, "");
    await drop(page, name, readFileSync(file));
    await expect(page.locator(".cm-content")).toContainText(name);
    await settled(page);
    expect(await csv(page)).toBe(expected);
  }
  await drop(page, "broken.wasm", Buffer.from("not Wasm"));
  await expect(problems(page)).toContainText("it is not a Wadi module");
});

test("the graph, a node and the setup", async ({ page, site }) => {
  const inspector = page.getByRole("complementary", { name: "Node" });
  await page.goto(site.url);
  await page.getByLabel("Open").selectOption("absenteeism");
  await expect(page.locator(".cluster")).toHaveCount(3);
  await page.getByLabel("Find a node").fill("age_z");
  await page.keyboard.press("Enter");
  await expect(inspector).toContainText(/Age in standard deviations.*passes.* ms/s);
  await expect(inspector.getByRole("img", { name: "Histogram" })).toBeVisible();
  await expect(card(page, "has_pet")).toHaveClass(/faded/);
  for (const name of ["raw_data_set", "linear_model"])
    await expect(card(page, name)).not.toHaveClass(/faded/);
  await card(page, "age").focus();
  await page.keyboard.press("Enter");
  await expect(inspector).toContainText("pii");

  await button(page, "Setup").click();
  await page.getByLabel("age_mean", { exact: true }).check();
  await add(page, "Overrides", "age_mean", "36.5");
  await button(page, "Results").click();
  await expect(page.locator(".scalars")).toHaveText("age_mean36.5");
  await button(page, "Setup").click();
  await page.getByLabel("Module in loader").selectOption("wadi:gcp");
  await button(page, "Results").click();
  await expect(page.locator(".changes")).toContainText("`age` is gone");
});

test("a million rows scroll with few cells", async ({ page, site }) => {
  await page.goto(site.url);
  const rows = Array.from({ length: 1_000_000 }, (_, row) => `${row},1`);
  await page.locator("input[type=file]").setInputFiles({
    name: "many.csv",
    mimeType: "text/csv",
    buffer: Buffer.from(["spend,signups", ...rows].join("\n")),
  });
  await expect(page.getByText("1,000,000 rows")).toBeVisible();
  await expect(table(page)).toContainText("spend_z");
  await table(page).evaluate((own) => (own.scrollTop = own.scrollHeight));
  await expect(table(page)).toContainText("999999");
  expect(await table(page).locator("td").count()).toBeLessThan(200);
});

test("a phone shows one panel at a time", async ({ page, site }) => {
  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(site.url);
  await expect(table(page)).toContainText("spend_per_signup");
  for (const [name, shown] of [
    ["Graph", card(page, "spend_z")],
    ["Code", page.locator(".cm-content")],
  ]) {
    await expect(shown).toBeHidden();
    await button(page, name).click();
    await expect(shown).toBeInViewport();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  }
});
