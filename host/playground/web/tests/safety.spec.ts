import { expect } from "@playwright/test";
import { deflateSync, strToU8, unzipSync } from "fflate";
import { button, card, csv, downloaded, problems, replaceText, table, test, works } from "./site";

const link = (site, project) =>
  `${site.url}#share=${Buffer.from(deflateSync(strToU8(JSON.stringify({ version: 1, name: "linked", ...project })))).toString("base64")}`;
const python = (site, source, settings = "") =>
  link(site, { files: { "own.py": source, "wadi.toml": `modules.own = "own.py"\n${settings}` } });
const FINE = "def fine() -> int:\n    return 42\n";

test("an endless loop is stopped, and the page lives on", async ({ page, site }) => {
  await page.goto(python(site, "def spins() -> int:\n    while True: pass\n", 'limits.own.timeout = "3s"'));
  await expect(problems(page)).toContainText("the module `own` was stopped: it went past its timeout of 3s");
  await replaceText(page, FINE);
  await expect(page.locator(".scalars")).toHaveText("fine42");

  await page.goto(python(site, "while True: pass\n", 'limits.own.timeout = "1h"'));
  await expect(page.locator(".cm-content")).toHaveText("while True: pass");
  await replaceText(page, FINE);
  await expect(page.locator(".scalars")).toHaveText("fine42");
  await replaceText(page, "while True: pass\n");
  await page.waitForTimeout(1000);
  await button(page, "Stop").click();
  await expect(problems(page)).toContainText("the run was stopped");
  await replaceText(page, FINE);
  await expect(page.locator(".scalars")).toHaveText("fine42");
});

for (const [what, source, settings, refusal] of [
  ["too much memory", "def own() -> int:\n    return len(bytes(1500 << 20))", "", "MemoryError"],
  ["a file", "def own() -> str:\n    return open('/etc/hostname').read()", "", "failed"],
  [
    "the time",
    "import time\ndef own() -> float:\n    return time.time()",
    "",
    "which its node does not declare",
  ],
  [
    "a table",
    "from wadi_sdk import Scan\ndef own() -> Scan:\n    return Scan('wadi.csv')",
    "",
    "it may not read wadi.csv",
  ],
  [
    "a cloud",
    "from wadi_sdk import Scan\ndef own() -> Scan:\n    return Scan('s3://a/b.csv')",
    "grants.own.read = ['s3://a']",
    "the browser cannot reach s3://a/b.csv",
  ],
  [
    "a request",
    "from wadi_sdk import Http\ndef own() -> Http:\n    return Http.get('https://a.example/')",
    "grants.own.http = ['https://a.example/']",
    "the browser cannot send",
  ],
  [
    "SQL",
    "from wadi_sdk import Sql\ndef own() -> Sql:\n    return Sql('select 1')",
    "",
    "the browser cannot run SQL",
  ],
]) {
  test(`a module is refused ${what}`, async ({ page, site }) => {
    await page.goto(python(site, source, settings));
    await expect(problems(page)).toContainText(refusal);
  });
}

test("the policy binds the worker", async ({ page, site, watched }) => {
  const started = page.waitForEvent("worker");
  await page.goto(site.url);
  // The same file server under another name is another origin.
  const other = site.url.replace("127.0.0.1", "localhost");
  const reach = (url) =>
    fetch(url, { mode: "no-cors" }).then(
      () => "reached",
      () => "refused",
    );
  expect([
    await (await started).evaluate(reach, site.url),
    await (await started).evaluate(reach, other),
  ]).toEqual(["reached", "refused"]);
  await expect(table(page)).toContainText("spend_z");
  watched.length = 0;
});

test("text from modules, data and links stays text", async ({ page, site }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const files = {
    "own.py": `from wadi_sdk import tag\n@tag(owner="${markup}")\ndef said(text: str) -> str:\n    "</title>${markup}"\n    print(text)\n    return text\n`,
    "wadi.toml": 'modules.own = "own.py"\nfrom = "in.csv"',
    "in.csv": `text\n${markup}\n=1+1\n`,
    "../escapes.txt": "",
    "elsewhere.csv": { url: "https://a.example/data.csv" },
  };
  await page.goto(link(site, { name: markup, files }));
  await expect(table(page)).toContainText(markup);
  await card(page, "said").click();
  await expect(page.locator(".preview")).toContainText(markup);
  await expect(page.locator("img[src=x]")).toHaveCount(0);
  expect(await csv(page)).toContain("'=1+1");
  expect(Object.keys(unzipSync(await downloaded(page, "Download"))).sort()).toEqual([
    "README.txt",
    "in.csv",
    "own.py",
    "wadi.toml",
  ]);
});

test("a link does not take the user's work, and a broken one says so", async ({ page, site }) => {
  await page.goto(site.url);
  await replaceText(page, FINE);
  await page.goto(`${site.url}#share=broken`);
  await expect(page.getByText("This link cannot be opened")).toBeVisible();
  await page.goto(python(site, "def theirs() -> int:\n    return 1\n"));
  await expect(card(page, "theirs")).toBeVisible();
  await page.getByLabel("Open").selectOption((await works(page))[0]);
  await expect(page.locator(".scalars")).toHaveText("fine42");
  // As when work is written just after a link is followed.
  await page.evaluate(
    (link) => {
      location.assign(link);
      history.replaceState(null, "", location.pathname);
    },
    python(site, "def sudden() -> int:\n    return 1\n"),
  );
  await expect(card(page, "sudden")).toBeVisible();
});
