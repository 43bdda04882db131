// Turns a component into core modules and a script that joins them. The build does this for bundled ones.

import { $init, generate } from "@bytecodealliance/jco-transpile/component";
import { withMemoryLimit } from "./memory";

export interface Transpiled {
  script: string;
  cores: Record<string, Uint8Array<ArrayBuffer>>;
  imports: string[];
}

export async function transpile(component: Uint8Array): Promise<Transpiled> {
  await $init;
  const { files, imports } = generate(component, {
    name: "m",
    instantiation: { tag: "sync" },
    noTypescript: true,
    noNodejsCompat: true,
    base64Cutoff: 0,
    perfSyncFastPath: true,
  });
  // The core holds a run's data and its results.
  const limit = imports.includes("wadi:playground/sandbox") ? 2 ** 32 : 2 ** 30;
  const cores = files.filter(([name]) => name.endsWith(".wasm"));
  return {
    script: new TextDecoder().decode(files.find(([name]) => name === "m.js")?.[1]),
    cores: Object.fromEntries(cores.map(([name, bytes]) => [name, withMemoryLimit(bytes, limit)])),
    imports,
  };
}
