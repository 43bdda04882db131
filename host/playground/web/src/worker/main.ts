// The worker: it holds the core and the modules, and answers one question at a time.

import { bundled, bytesOf, manifestOf, moduleOf, type Pairs, type Project } from "../project";
import { Problems, problemsOf, type Message, type Question, type Service } from "../protocol";
import { compile } from "./components";
import type { Module } from "./guest";
import { Modules } from "./modules";
import { sandbox } from "./sandbox";

/** The interface `session` of ../../../core/core.wit. */
interface Core {
  put(path: string, bytes?: Uint8Array): void;
  slots(manifest: string, profile?: string): Pairs;
  resolve(manifest: string, profile: string | undefined, digests: string[]): string;
  run(request: string): [string, Uint8Array[]];
  edit(manifest: string, keys: string[], value?: string): string;
  convert(ipc: Uint8Array, name: string): Uint8Array;
}

const tell = (message: Message, transfer: Transferable[] = []): void => postMessage(message, { transfer });

async function start(site: string): Promise<Service> {
  const [modules, loaded] = [new Modules(site, (status) => tell({ status })), new Map<string, Module>()];
  const { exports, memory } = (await compile(bundled("core.wasm"), site)).instantiate({
    "wadi:playground/sandbox": sandbox(loaded, (): ArrayBuffer => memory!.buffer, tell),
  });
  const core = exports.session as Core;
  const project: Project = { name: "", files: Object.create(null) };
  const unread = new Set<string>();
  return {
    slots: async (manifest, profile) => core.slots(manifest, profile ?? undefined),
    async resolve(changed, profile) {
      for (const [path, content] of changed) {
        if (content === null) delete project.files[path];
        else project.files[path] = content;
        unread.add(path);
      }
      const slots = core.slots(manifestOf(project), profile ?? undefined);
      const found = await Promise.all(
        slots.map(([slot, source]) => modules.load(slot, source, moduleOf(project, source))),
      );
      slots.forEach(([, source], position) => loaded.set(source, found[position]![0]));
      const digests = found.map(([, digest]) => digest);
      return JSON.parse(core.resolve(manifestOf(project), profile ?? undefined, digests));
    },
    async run(asked) {
      for (const path of [...unread].filter((own) => !loaded.has(own) && !own.endsWith(".wasm"))) {
        const content = project.files[path];
        core.put(path, content === undefined ? undefined : await bytesOf(content, site));
        unread.delete(path);
      }
      const [report, streams] = core.run(JSON.stringify(asked));
      return { report: JSON.parse(report), streams };
    },
    edit: async (manifest, keys, value) => core.edit(manifest, keys, value),
    convert: async (ipc, name) => core.convert(ipc, name),
  };
}

let service: Promise<Service> | undefined;

onmessage = async ({ data: { site, method, parameters } }: MessageEvent<Question>) => {
  try {
    const answer = await Reflect.apply((await (service ??= start(site)))[method], undefined, parameters);
    tell(
      { answer },
      answer.streams?.map((stream: Uint8Array) => stream.buffer),
    );
  } catch (error) {
    if (error instanceof Error && "payload" in error)
      return tell({ problems: error.payload as string[], isFatal: false });
    const ranOut = error instanceof WebAssembly.RuntimeError && [
      "the engine stopped, most likely for lack of memory",
    ];
    tell({ problems: ranOut || problemsOf(error), isFatal: !(error instanceof Problems) });
  }
};
