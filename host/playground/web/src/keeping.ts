// Keeps each project that the user has changed in this browser, so that nothing takes its place for good.

import { effect, signal } from "@preact/signals";
import { del, get, set, update } from "idb-keyval";
import { SITE } from "./engine";
import { FIRST } from "./examples/first";
import { projectIn } from "./links";
import type { Project } from "./project";
import { problemsOf } from "./protocol";
import { notice, open, project } from "./state";

export interface Work {
  id: string;
  name: string;
  /** When it was last written. */
  time: number;
}

const LIST = `${SITE} works 1`;
const keyOf = (id: string): string => `${LIST} ${id}`;
/** An example or a link as it was opened. It is not listed, and the next one takes its place. */
const UNCHANGED: Work = { id: "unchanged", name: "", time: 0 };

/** The latest first. */
export const works = signal<Work[]>([]);
let current = { ...UNCHANGED };
let written: Project | undefined;
let writing: Promise<unknown> = Promise.resolve();
const unwritten = new Map<Work, Project>();

function failed(): undefined {
  notice.value = "This browser will not keep your work. Download the project to keep it.";
}

const editList = (edit: (all: Work[]) => Work[]): Promise<void> =>
  update<Work[]>(LIST, (all = []) => (works.value = edit(all)));

/** The tab's history says which is open, so a reload finds it. */
const remember = (): void => history.replaceState(current.id, "", location.pathname);

async function write(work: Work): Promise<void> {
  const latest = unwritten.get(work);
  if (!latest) return;
  unwritten.delete(work);
  await editList((all) => {
    // If another tab has written it since, both are kept.
    const isOwn = all.some(({ id, time }) => id === work.id && time === work.time);
    Object.assign(work, { id: isOwn ? work.id : String(Math.random()), name: latest.name, time: Date.now() });
    return [{ ...work }, ...all.filter(({ id }) => id !== work.id)];
  });
  await set(keyOf(work.id), latest);
  remember();
}

function keep(next: Project): void {
  if ((["files", "inputs", "overrides"] as const).every((part) => next[part] === written?.[part])) return;
  const work = current;
  unwritten.set(work, (written = next));
  // One at a time, since each copies any data that was dropped in.
  writing = writing.then(() => write(work)).catch(failed);
}

/** Leaves the project in the list as it is now. The next change starts another work. */
export function keepApart(): void {
  current = { ...UNCHANGED };
}

export function openFresh(next: Project, path?: string): void {
  keepApart();
  open((written = next), path);
  writing = writing.then(() => set(keyOf(UNCHANGED.id), next).then(remember)).catch(failed);
}

export async function openWork(id: string): Promise<void> {
  await writing;
  const [all = [], kept] = await Promise.all([get<Work[]>(LIST), get<Project>(keyOf(id))]);
  if (!kept) throw new Error("That work is no longer in this browser.");
  current = { ...(all.find((work) => work.id === id) ?? UNCHANGED) };
  open((written = kept));
  remember();
}

export async function forget(): Promise<void> {
  await writing;
  const { id } = current;
  await del(keyOf(id));
  await editList((all) => all.filter((work) => work.id !== id));
  openFresh(FIRST);
}

async function followLink(hash: string): Promise<void> {
  try {
    const linked = await projectIn(hash);
    if (linked) openFresh(linked);
  } catch (error) {
    notice.value = `This link cannot be opened: ${problemsOf(error).join(" ")}`;
    remember();
  }
}

/** Gives whether this is a first visit, with no link. */
export async function restore(): Promise<boolean> {
  const { hash } = location;
  works.value = (await get<Work[]>(LIST).catch(failed)) ?? [];
  await followLink(hash);
  const [said, id] = [
    notice.value,
    written ? undefined : ((hash ? undefined : history.state) ?? works.value[0]?.id),
  ];
  if (id) await openWork(id).catch(() => {});
  const isNew = !written;
  if (isNew) openFresh(FIRST);
  notice.value = said;
  // By now a write may have ended, and taken the link out of the address.
  addEventListener("hashchange", ({ newURL }) => void followLink(new URL(newURL).hash));
  effect(() => keep(project.value));
  return isNew;
}
