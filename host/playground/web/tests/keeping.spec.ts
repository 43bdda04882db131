import { expect } from "@playwright/test";
import { strFromU8, unzipSync } from "fflate";
import { button, csv, downloaded, drop, problems, replaceText, settled, table, test, works } from "./site";

const returning = (value) => `def own() -> int:\n    return ${value}\n`;
const shows = (page, text) => expect(page.locator(".scalars")).toHaveText(text);
const hasWorks = (page, count) => expect.poll(() => works(page)).toHaveLength(count);
const openWork = async (page, position) =>
  page.getByLabel("Open").selectOption((await works(page))[position]);
const dropText = (page, name, text) => drop(page, name, Buffer.from(text));

test("no example, tour step, other tab or dropped file loses work", async ({ page, context, site }) => {
  await page.goto(site.url);
  await replaceText(page, returning(1));
  await shows(page, "own1");
  for (const name of ["Next", "Next", "Move north"]) await button(page, name).click();
  await hasWorks(page, 2);
  await button(page, "Next").click();
  await expect(problems(page)).toContainText("gs://people");
  await page.reload();
  await expect(problems(page)).toContainText("gs://people");
  await openWork(page, 1);
  await shows(page, "own1");

  const other = await context.newPage();
  await other.goto(site.url);
  await hasWorks(other, 2);
  await openWork(other, 1);
  await shows(other, "own1");
  for (const [own, value] of [
    [page, 2],
    [other, 3],
  ]) {
    await replaceText(own, returning(value));
    await shows(own, `own${value}`);
  }
  await page.reload();
  await shows(page, "own2");
  await hasWorks(page, 3);

  await dropText(page, "features.PY", returning(4));
  await shows(page, "own4");
  await hasWorks(page, 4);
  await openWork(page, 2);
  await shows(page, "own2");
  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Setup").click();
  await button(page, "Forget this work").click();
  await hasWorks(page, 3);
});

test("work with an error in it can be downloaded", async ({ page, site }) => {
  await page.goto(site.url);
  await replaceText(page, "def broken(:");
  await expect(problems(page)).toContainText("SyntaxError");
  expect(strFromU8(unzipSync(await downloaded(page, "Download"))["features.py"])).toBe("def broken(:");
});

test("dropped data is what is read, or the page says that it is not", async ({ page, site }) => {
  await page.goto(site.url);
  await settled(page);
  for (const [name, spend] of [
    ["a 10:30.csv", 111],
    ["b.csv", 222],
    ["a 10:30.csv", 333],
  ]) {
    await dropText(page, name, `spend,signups\n${spend},1\n1,1\n`);
    await expect(table(page)).toContainText(String(spend));
  }
  expect(Object.keys(unzipSync(await downloaded(page, "Download")))).toContain("data/a 10_30.csv");
  await dropText(page, "wadi.toml", "from = 'sales.csv'\nmodules.own = 'features.py'");
  await expect(problems(page)).toContainText("no file sales.csv");
  await dropText(page, "sales.csv", "spend,signups\n444,1\n1,1\n");
  await expect(table(page)).toContainText("444");

  await page.getByLabel("Open").selectOption("absenteeism");
  await dropText(page, "mine.csv", "age\n1\n");
  await expect(page.getByText("Nothing reads mine.csv")).toBeVisible();
});

test("values and config keep their digits and their types", async ({ page, site }) => {
  await page.goto(site.url);
  await replaceText(
    page,
    `from datetime import datetime
from wadi_sdk import F32
def late() -> datetime: return datetime(1969, 12, 31, 23, 59, 59, 999999)
def single() -> F32: return 0.1
def zero() -> float: return -0.0
def doubled(spend: float) -> float: return 2 * spend
`,
  );
  await shows(page, "late1969-12-31T23:59:59.999999single0.1zero-0");
  await button(page, "late, …").click();
  expect(await csv(page)).toContain("late,single,zero");

  await replaceText(page, "def said(version: str, big: int) -> str: return f'{version} {big}'");
  await dropText(
    page,
    "wadi.toml",
    "modules.own = 'features.py'\nconfig = { version = '1.9', big = 9007199254740993 }",
  );
  await shows(page, "said1.9 9007199254740993");
  await button(page, "Setup").click();
  await expect(page.getByRole("textbox", { name: "big" })).toHaveValue("9007199254740993");
  const field = page.getByRole("textbox", { name: "version" });
  await field.fill((await field.inputValue()).replace("1.9", "1.10"));
  await field.press("Enter");
  await button(page, "Results").click();
  await shows(page, "said1.10 9007199254740993");
});
