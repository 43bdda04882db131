// A project as the page holds it.

/** Text, bytes that were dropped in, or a file of this site. */
export type Content = string | Uint8Array<ArrayBuffer> | { url: string };

export type Pairs = [string, string][];

export interface Project {
  name: string;
  /** By path. A module that is built elsewhere, such as a crate, is here under its source in wadi.toml. */
  files: Record<string, Content>;
  inputs?: Pairs;
  overrides?: Pairs;
  profile?: string | null;
  /** Whether `wadi playground` gave it. */
  isServed?: boolean;
}

export const MANIFEST = "wadi.toml";
export const PLUGINS = ["wadi:aws", "wadi:azure", "wadi:gcp", "wadi:local"];

export const bundled = (name: string): Content => ({ url: `bundled/${name}` });

export function isUrl(content: Content): content is { url: string } {
  return typeof content === "object" && "url" in content;
}

export function manifestOf(project: Project): string {
  const text = project.files[MANIFEST];
  return typeof text === "string" ? text : "";
}

export function moduleOf(project: Project, source: string): Content | undefined {
  const path = [source, source.replace(/^\.\//, "")].find((own) => Object.hasOwn(project.files, own));
  if (path) return project.files[path];
  return PLUGINS.includes(source) ? bundled(`${source.slice("wadi:".length)}.wasm`) : undefined;
}

export async function download(url: string | URL): Promise<Response> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: status ${response.status}`);
  return response;
}

export async function bytesOf(content: Content, site: string): Promise<Uint8Array<ArrayBuffer>> {
  if (isUrl(content)) return new Uint8Array(await (await download(new URL(content.url, site))).arrayBuffer());
  return typeof content === "string" ? new TextEncoder().encode(content) : content;
}
