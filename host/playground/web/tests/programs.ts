// The real programs that the tests and the benchmark drive.

import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";

const WADI = process.env.WADI_TEST_BINARY ?? "wadi";

export const launchOptions = {
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-quic"],
};

export const wadi = (folder: string, ...words: string[]): string =>
  execFileSync(WADI, words, { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });

export async function playground(folder: string): Promise<{ url: string; stop(): void }> {
  const child = spawn(WADI, ["playground", "--no-open"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const said = [];
  for await (const line of createInterface(child.stderr)) {
    const url = /listening on (\S+)/.exec(line)?.[1];
    if (url) return { url, stop: () => void child.kill() };
    said.push(line);
  }
  throw new Error(said.join("\n"));
}
