// Turns a component into core modules and a script that joins them. The build does this for bundled ones.

import { $init, generate } from "@bytecodealliance/jco-transpile/component";
import { MODULE_MEMORY, withMemoryLimit } from "./memory";

export interface Transpiled {
  script: string;
  cores: Record<string, Uint8Array<ArrayBuffer>>;
  imports: string[];
}

/** jco gives `emit` a new copy of each piece, which would take half of a run's time. `emit` needs only a view. */
const COPY_OF_PIECE = /\.slice\(\)(?=;\s*result\d+\.push\(result\d+\);\s*}[^}]*\bemit\()/;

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
  const isCore = imports.includes("wadi:playground/sandbox");
  // The core holds a run's data and its results.
  const limit = isCore ? 2 ** 32 : MODULE_MEMORY;
  const script = new TextDecoder().decode(files.find(([name]) => name === "m.js")?.[1]);
  const cores = files.filter(([name]) => name.endsWith(".wasm"));
  return {
    script: isCore ? script : script.replace(COPY_OF_PIECE, ""),
    cores: Object.fromEntries(cores.map(([name, bytes]) => [name, withMemoryLimit(bytes, limit)])),
    imports,
  };
}
