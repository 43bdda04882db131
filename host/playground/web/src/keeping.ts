// Keeps the project in this browser, so that it survives a reload.

import { effect, signal } from "@preact/signals";
import { get, set } from "idb-keyval";
import { SITE } from "./engine";
import { FIRST } from "./examples/first";
import { projectIn } from "./links";
import type { Project } from "./project";
import { problemsOf } from "./protocol";
import { notice, open, project } from "./state";

const [CURRENT, EARLIER] = [`${SITE} project 1`, `${SITE} earlier 1`];

/** The user's own work, when a link, an example or the tour has taken its place. */
export const earlier = signal<Project | undefined>(undefined);
let untouched: Project["files"] | undefined;

export function openInstead(next: Project, path?: string): void {
  if (Object.keys(project.value.files).length && project.value.files !== untouched)
    earlier.value = project.value;
  open(next, path);
}

/** What is opened so is no loss if it is replaced unchanged. */
export function openFresh(next: Project, path?: string): void {
  openInstead(next, path);
  untouched = next.files;
}

async function followLink(): Promise<void> {
  const { hash } = location;
  history.replaceState(null, "", location.pathname);
  try {
    const linked = await projectIn(hash);
    if (linked) openFresh(linked);
  } catch (error) {
    notice.value = `This link cannot be opened: ${problemsOf(error).join(" ")}`;
  }
}

/** Gives whether this is a first visit, with no link. */
export async function restore(): Promise<boolean> {
  const failed = () =>
    void (notice.value = "This browser will not keep your work. Download the project to keep it.");
  const [kept, before] = await Promise.all([CURRENT, EARLIER].map((key) => get<Project>(key).catch(failed)));
  earlier.value = before;
  if (kept) project.value = kept;
  await followLink();
  const isNew = !Object.keys(project.value.files).length;
  if (isNew) openFresh(FIRST);
  else if (project.value === kept) open(kept);
  addEventListener("hashchange", () => void followLink());

  // One write at a time, since each copies any data that was dropped in.
  let [writing, written] = [Promise.resolve(), kept];
  effect(() => {
    if (project.value === written) return;
    const write = () =>
      project.value === written ? undefined : set(CURRENT, (written = project.value)).catch(failed);
    writing = writing.then(write);
  });
  effect(() => void set(EARLIER, earlier.value).catch(failed));
  return isNew;
}
