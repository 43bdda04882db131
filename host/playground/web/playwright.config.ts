import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/programs";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: { launchOptions, viewport: { width: 1360, height: 820 }, actionTimeout: 60_000 },
});
