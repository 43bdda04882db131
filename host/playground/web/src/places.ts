// Which line of which file a problem is about.

import { MANIFEST } from "./project";

export interface Place {
  path: string;
  line: number;
}

/** A location names its file as the module's author saw it, which may be more or less of its path. */
export function placeOf(text: string, paths: string[]): Place | undefined {
  const frames = [...text.matchAll(/File "([^"]+)", line (\d+)/g)].reverse();
  for (const [, file = "", line] of [...frames, ...text.matchAll(/([^\s(]+\.(?:py|rs)):(\d+)/g)]) {
    const path = paths.find((own) => `/${own}`.endsWith(`/${file}`) || file.endsWith(`/${own}`));
    if (path) return { path, line: Number(line) };
  }
  const line = text.includes(MANIFEST) && /\bline (\d+)/.exec(text)?.[1];
  return line ? { path: MANIFEST, line: Number(line) } : undefined;
}
