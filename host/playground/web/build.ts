// Makes dist/ from src/ and from the components that `wadi playground` has built into components/.

import { cpSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { build, transformSync } from "esbuild";
import { transpile } from "./src/worker/transpile";

const TRANSPILER = "node_modules/@bytecodealliance/jco-transpile/vendor";

rmSync("dist", { recursive: true, force: true });
cpSync("public", "dist", { recursive: true });
mkdirSync("dist/bundled");

for (const file of readdirSync("components")) {
  const component = readFileSync(`components/${file}`);
  const { script, cores, imports } = await transpile(component);
  const base = `dist/bundled/${file}`;
  writeFileSync(`${base}.js`, transformSync(script, { minify: true }).code);
  writeFileSync(`${base}.json`, JSON.stringify({ cores: Object.keys(cores), imports }));
  for (const [name, bytes] of Object.entries(cores)) writeFileSync(`${base}.${name}`, bytes);
  // These two are never part of a project's download.
  if (!["core.wasm", "python.wasm"].includes(file)) writeFileSync(base, component);
}
cpSync("../../../examples/absenteeism/data/absenteeism.csv", "dist/bundled/absenteeism.csv");

// jco looks for its own Wasm at `../vendor`, from the script that has its code.
for (const file of readdirSync(TRANSPILER).filter((name) => /^js-component-bindgen.*\.wasm$/.test(name))) {
  cpSync(`${TRANSPILER}/${file}`, `dist/vendor/${file}`);
}

await build({
  entryPoints: { main: "src/main.tsx", worker: "src/worker/main.ts" },
  outdir: "dist/code",
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  external: ["node:*"],
  loader: { ".py": "text", ".rs": "text", ".toml": "text", ".csv": "text" },
  logLevel: "warning",
});
