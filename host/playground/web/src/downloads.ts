// Results and whole projects, as files.

import { zipSync, type Zippable } from "fflate";
import { SITE, type Engine } from "./engine";
import { MANIFEST, bytesOf, manifestOf, moduleOf, type Pairs, type Project } from "./project";

export function save(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes as BlobPart]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const quoted = (word: string): string =>
  /^[\w=.,:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export function command({ inputs = [], overrides = [], profile }: Project): string {
  const flags = (flag: string, all: Pairs) => all.flatMap(([name, value]) => [flag, `${name}=${value}`]);
  const words = [
    ...(profile ? ["--profile", profile] : []),
    ...flags("--input", inputs),
    ...flags("--override", overrides),
  ];
  return ["wadi", "run", ...words].map(quoted).join(" ");
}

export const settingKeys = ({ profile }: Project, ...keys: string[]): string[] =>
  profile ? ["profile", profile, ...keys] : keys;

/** A link chose these paths, and none may lead out of the folder or be hidden in it. */
const isPlain = (path: string): boolean => path.split("/").every((part) => /^[^.\\:][^\\:]*$/.test(part));

/** Crates are in it as their components, so that it runs with no Rust toolchain. */
export async function zipped(project: Project, engine: Engine): Promise<Uint8Array> {
  const files = new Map(Object.entries(project.files));
  let manifest = manifestOf(project);
  // Work with errors in it can be taken away too.
  const graph = await engine.resolve(project).catch(() => undefined);
  if (graph)
    manifest = await engine.edit(manifest, settingKeys(project, "outputs"), JSON.stringify(graph.outputs));
  for (const [slot, source] of await engine.slots(project)) {
    const content = moduleOf(project, source);
    if (
      content === undefined ||
      source.startsWith("wadi:") ||
      (isPlain(source) && /\.(py|sql|wasm)$/.test(source))
    )
      continue;
    const language = source.endsWith(".sql") ? "sql" : "py";
    const path = `build/${slot.replace(/\W/g, "_")}.${typeof content === "string" ? language : "wasm"}`;
    files.set(path, content).delete(source);
    manifest = await engine.edit(manifest, settingKeys(project, "modules", slot), JSON.stringify(path));
  }
  files.set(MANIFEST, manifest).set("README.txt", `In this folder:\n\n${command(project)}\n`);
  const entries: Zippable = {};
  for (const [path, content] of files) {
    // A crate's component has the path of its folder.
    const name = files.has(`${path}/src/lib.rs`) ? `${path}.wasm` : path;
    if (isPlain(name)) entries[name] = await bytesOf(content, SITE);
  }
  return zipSync(entries, { level: 1 });
}
