// Adds files that the user has dropped or chosen. They stay in this browser.

import { MANIFEST } from "./project";
import { graph, notice, opened, project, set, write } from "./state";

const LARGEST = 512 << 20;

export async function addModule(path: string, content: string | Uint8Array<ArrayBuffer>): Promise<void> {
  const isUsed = graph.value?.slots.some(([, source]) => source === path);
  write(path, content);
  if (typeof content === "string") opened.value = { path };
  if (!isUsed) await set(["modules", path.replace(/\.\w+$/, "").replace(/\W/g, "_")], JSON.stringify(path));
}

export async function addFile(file: File): Promise<void> {
  const { name } = file;
  if (file.size > LARGEST)
    throw new Error(`${name} is over 512 MiB, which is too much for a browser; use \`wadi run\``);
  if (name === MANIFEST) return write(name, await file.text());
  if (/\.(py|sql)$/.test(name)) return addModule(name, await file.text());
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (name.endsWith(".wasm")) return addModule(name, bytes);
  const known = Object.keys(project.value.files).find((path) => `/${path}`.endsWith(`/${name}`));
  write(known ?? `data/${name}`, bytes);
  notice.value = known
    ? `${name} takes the place of ${known}.`
    : `The columns of ${name} are now the inputs.`;
  if (!known) await set(["from"], JSON.stringify([`data/${name}`]));
}
