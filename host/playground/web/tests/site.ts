// The exported site on a plain file server, and what the tests do to its page.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { test as base, expect, type Page } from "@playwright/test";
import { wadi } from "./programs";

export const ROOT = join(import.meta.dirname, "../../../..");
const KINDS = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export const test = base.extend({
  site: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const [folder, served] = [mkdtempSync(join(tmpdir(), "wadi-site-")), []];
      wadi(folder, "playground", "--export", "playground");
      const server = createServer((request, response) => {
        try {
          const body = readFileSync(join(folder, request.url));
          served.push({ path: request.url, gzipped: () => gzipSync(body).length });
          response.writeHead(200, { "content-type": KINDS[extname(request.url)] ?? "text/plain" }).end(body);
        } catch {
          response.writeHead(404).end();
        }
      });
      await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
      const origin = `http://127.0.0.1:${server.address().port}`;
      await use({ folder, origin, served, url: `${origin}/playground/index.html` });
      server.close();
      rmSync(folder, { recursive: true });
    },
    // The first use builds the site, and no test should be timed with that.
    { scope: "worker", auto: true, timeout: 3_600_000 },
  ],
  // No test may see a request to another origin, or an error that nothing catches.
  watched: [
    async ({ context }, use) => {
      const [origins, errors] = [new Set(), []];
      context.on("request", (request) => origins.add(new URL(request.url()).origin));
      context.on("weberror", (error) => errors.push(error.error().message));
      context.on(
        "console",
        (message) => /Content.Security.Policy/.test(message.text()) && errors.push(message.text()),
      );
      await use(errors);
      expect([...origins]).toHaveLength(1);
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const card = (page: Page, name: string) => page.locator(`.node[data-name="${name}"]`);
export const table = (page: Page) => page.locator("regular-table");
export const problems = (page: Page) => page.locator(".messages");
export const settled = (page: Page) => expect(page.getByRole("status")).toHaveText("");

export async function replaceText(page: Page, text: string) {
  await page.locator(".cm-content").press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

export async function drop(page: Page, name: string, bytes: Buffer) {
  const dataTransfer = await page.evaluateHandle(
    ([name, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
      return transfer;
    },
    [name, bytes.toString("base64")],
  );
  await page.dispatchEvent(".cm-content", "drop", { dataTransfer });
}

export async function downloaded(page: Page, name: string): Promise<Buffer> {
  const saved = page.waitForEvent("download");
  await button(page, name).click();
  return readFileSync(await (await saved).path());
}

/** Without the byte order mark that is there for spreadsheets. */
export const csv = async (page: Page) => new TextDecoder().decode(await downloaded(page, "CSV"));

export async function add(page: Page, group: string, name: string, value: string) {
  const fields = page.getByRole("group", { name: group });
  await fields.getByLabel("Name", { exact: true }).fill(name);
  await fields.getByLabel("Value", { exact: true }).fill(value);
  await fields.getByRole("button", { name: "Add" }).click();
}

/** The values of the user's works in the Open menu, the latest first. */
export const works = (page: Page) =>
  page.locator("optgroup[label='Your work'] option").evaluateAll((all) => all.map((own) => own.value));
