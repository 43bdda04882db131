// A project in a link's fragment, which no server sees. A link is a stranger's text.

import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import { SITE } from "./engine";
import { MANIFEST, bytesOf, download, isUrl, type Content, type Pairs, type Project } from "./project";

const LARGEST = 1 << 20;

function isShareable(content: unknown): content is Content {
  const url = (content as { url?: unknown } | null)?.url;
  return typeof content === "string" || (typeof url === "string" && /^bundled\/\w[\w.]*$/.test(url));
}

/** Data and components that were dropped in are never part of it. */
export function linkTo({ name, files, inputs, overrides, profile }: Project): {
  link: string;
  held: string[];
  leftOut: string[];
} {
  const kept = Object.fromEntries(Object.entries(files).filter(([, content]) => isShareable(content)));
  const json = strToU8(JSON.stringify({ version: 1, name, files: kept, inputs, overrides, profile }));
  if (json.length > LARGEST)
    throw new Error("the project's text is over 1 MiB, which is too much for a link");
  const packed = btoa(strFromU8(deflateSync(json), true));
  return {
    link: new URL(`#share=${packed}`, location.href).href,
    held: Object.keys(kept).filter((path) => typeof kept[path] === "string"),
    leftOut: Object.keys(files).filter((path) => !(path in kept)),
  };
}

function unpacked(packed: string): Project {
  // With a buffer to fill, it cannot grow without bound.
  const bytes = inflateSync(strToU8(atob(packed), true), { out: new Uint8Array(LARGEST) });
  const { version, name, files, inputs = [], overrides = [], profile } = JSON.parse(strFromU8(bytes));
  if (version !== 1) throw new Error("it was made by another version");
  const pairs = (all: unknown[][]): Pairs => all.map(([key, value]) => [String(key), String(value)]);
  const kept = Object.entries(files).filter((entry): entry is [string, Content] => isShareable(entry[1]));
  return {
    name: String(name),
    files: Object.fromEntries(kept.map(([path, own]) => [path, isUrl(own) ? { url: own.url } : own])),
    inputs: pairs(inputs),
    overrides: pairs(overrides),
    profile: profile && String(profile),
  };
}

/** One module of a hub's catalogue, which lies beside this site. */
async function ofModule(url: string): Promise<Project> {
  const [, name, extension] = /^\.\.\/files\/(?:\w[\w.-]*\/)*(\w[\w.-]*)\.(wasm|py|sql)$/.exec(url) ?? [];
  if (!name) throw new Error("it names no module of this catalogue");
  const [path, bytes] = [`${name}.${extension}`, await bytesOf({ url }, SITE)];
  const manifest = `[modules]\n${name.replace(/\W/g, "_")} = "${path}"\n`;
  return { name, files: { [MANIFEST]: manifest, [path]: extension === "wasm" ? bytes : strFromU8(bytes) } };
}

/** Undefined if the fragment names none. */
export async function projectIn(hash: string): Promise<Project | undefined> {
  const [, key, value = ""] = /^#(\w+)=?(.*)/.exec(hash) ?? [];
  if (key === "project") return (await download("project.json")).json();
  return key === "share" ? unpacked(value) : key === "module" ? ofModule(value) : undefined;
}
