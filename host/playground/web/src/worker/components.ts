// Compiles components, so that instances can then be made with no waiting.

import { bytesOf, download, isUrl, type Content } from "../project";
import type { Transpiled } from "./transpile";

export type Imports = Record<string, unknown>;
type Instantiate = (
  core: (name: string) => WebAssembly.Module | undefined,
  imports: Imports,
  instantiateCore: (module: WebAssembly.Module, imports: WebAssembly.Imports) => WebAssembly.Instance,
) => Record<string, unknown>;

export interface Component {
  imports: string[];
  instantiate(imports: Imports): { exports: Record<string, unknown>; memory?: WebAssembly.Memory };
}

async function linked(
  script: string,
  cores: [string, Promise<BufferSource>][],
  imports: string[],
): Promise<Component> {
  const compiling = cores.map(
    async ([name, bytes]) => [name, await WebAssembly.compile(await bytes)] as const,
  );
  const [glue, compiled] = await Promise.all([import(script), Promise.all(compiling)]);
  const [instantiate, modules] = [glue.instantiate as Instantiate, new Map(compiled)];
  return {
    imports,
    instantiate(given) {
      let memory: WebAssembly.Memory | undefined;
      const exports = instantiate(
        (name) => modules.get(name),
        given,
        (module, own) => {
          const instance = new WebAssembly.Instance(module, own);
          memory ??= instance.exports.memory as WebAssembly.Memory | undefined;
          return instance;
        },
      );
      return { exports, memory };
    },
  };
}

export async function compile(content: Content, site: string): Promise<Component> {
  if (isUrl(content) && /^bundled\/.*\.wasm$/.test(content.url)) {
    const base = new URL(content.url, site).href;
    const listed: { cores: string[]; imports: string[] } = await (await download(`${base}.json`)).json();
    const core = (name: string) => bytesOf({ url: `${base}.${name}` }, site);
    return linked(
      `${base}.js`,
      listed.cores.map((name) => [name, core(name)]),
      listed.imports,
    );
  }
  const [{ transpile }, bytes] = await Promise.all([import("./transpile"), bytesOf(content, site)]);
  let transpiled: Transpiled;
  try {
    transpiled = await transpile(bytes);
  } catch (error) {
    throw new Error(`it is not a Wadi module: ${(error as Error).message}`, { cause: error });
  }
  const script = URL.createObjectURL(new Blob([transpiled.script], { type: "text/javascript" }));
  const cores = Object.entries(transpiled.cores);
  return linked(
    script,
    cores.map(([name, own]) => [name, Promise.resolve(own)]),
    transpiled.imports,
  ).finally(() => URL.revokeObjectURL(script));
}
