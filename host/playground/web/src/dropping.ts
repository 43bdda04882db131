// Adds files that the user has dropped or chosen. They stay in this browser.

import { keepApart } from "./keeping";
import { MANIFEST, type Content } from "./project";
import type { Graph } from "./protocol";
import { engine, notice, opened, problems, project, set, write } from "./state";

const LARGEST = 512 << 20;

const isModule = (name: string): boolean => /\.(py|wasm)$/.test(name);
const resolved = (): Promise<Graph | undefined> => engine.resolve(project.value).catch(() => undefined);

/** One that any system can unpack. */
const plainName = ({ name }: File): string =>
  name.replace(/^\.|[:\\]/g, "_").replace(/\.(py|wasm)$|^wadi\.toml$/i, (own) => own.toLowerCase());

export async function addModule(path: string, content: Content): Promise<void> {
  write(path, content);
  if (typeof content === "string") opened.value = { path };
  const slots = await engine.slots(project.value);
  if (slots.some(([, source]) => source.replace(/^\.\//, "") === path)) return;
  await set(["modules", path.replace(/\.\w+$/, "").replace(/\W/g, "_")], JSON.stringify(path));
}

/** Data that the project does not name already becomes `from`. Gives what to tell the user. */
async function useData(paths: string[]): Promise<string> {
  const { nodes = [] } = (await resolved()) ?? {};
  const names = paths.map((path) => path.replace(/.*\//, "")).join(", ");
  if (nodes.length && nodes.every(({ kind }) => kind !== "input"))
    return `Nothing reads ${names}, since this project has no inputs. To replace a file that it loads, give yours that name.`;
  await set(["from"], JSON.stringify(paths));
  return `The columns of ${names} are now the inputs.`;
}

export async function addFiles(files: File[]): Promise<void> {
  for (const { name, size } of files) {
    if (size > LARGEST)
      throw new Error(`${name} is over 512 MiB, which is too much for a browser; use \`wadi run\``);
    if (/\.sql$/i.test(name)) throw new Error("the browser cannot run SQL; `wadi run` can");
  }
  const contents = new Map<string, Content>();
  for (const file of files) {
    const name = plainName(file);
    const isText = name === MANIFEST || name.endsWith(".py");
    contents.set(name, isText ? await file.text() : new Uint8Array(await file.arrayBuffer()));
  }
  const [said, before] = [[] as string[], Object.keys(project.value.files)];
  const named = (name: string, paths: string[]) => paths.find((path) => `/${path}`.endsWith(`/${name}`));
  const replaced = [...contents.keys()].flatMap((name) => named(name, before) ?? []);
  if (replaced.length) {
    keepApart();
    said.push(`This replaces ${replaced.join(", ")}. Open has your earlier work.`);
  }
  if (contents.has(MANIFEST)) write(MANIFEST, contents.get(MANIFEST));
  const sources = (await engine.slots(project.value)).map(([, source]) => source.replace(/^\.\//, ""));
  for (const [name, content] of contents)
    if (isModule(name)) await addModule(named(name, sources) ?? name, content);

  const from = (await resolved())?.from.map(([, path]) => path.replace(/^\.\//, "")) ?? [];
  const missing = problems.value.flatMap((text) => /the project has no file (.+)/.exec(text)?.[1] ?? []);
  // With no `from`, it is a loader that reads the project's files.
  const read = [...from, ...missing, ...(from.length ? [] : before)];
  const data = [...contents].filter(([name]) => name !== MANIFEST && !isModule(name));
  const paths = data.map(([name]) => named(name, [...read, ...before]) ?? `data/${name}`);
  data.forEach(([, content], position) => write(paths[position]!, content));
  if (paths.some((path) => !read.includes(path))) said.push(await useData(paths));
  notice.value = said.join(" ");
}
