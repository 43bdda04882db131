// What the page knows, and how a change of the project becomes a graph and results.

import { batch, computed, signal } from "@preact/signals";
import { settingKeys } from "./downloads";
import { Engine } from "./engine";
import { placeOf, type Place } from "./places";
import { MANIFEST, manifestOf, type Content, type Project } from "./project";
import { problemsOf, type Diff, type Graph } from "./protocol";
import { outcomeOf, type Outcome } from "./results";

export type Panel = "code" | "graph" | "results" | "setup" | "runs";

/** The pause in typing that starts a run. */
const PAUSE_MS = 250;

export const project = signal<Project>({ name: "", files: {} });
export const graph = signal<Graph | undefined>(undefined);
export const outcome = signal<Outcome | undefined>(undefined);
export const problems = signal<string[]>([]);
export const diff = signal<Diff | undefined>(undefined);
/** Empty unless something is under way. */
export const status = signal("");
export const notice = signal("");
export const selected = signal<string | undefined>(undefined);
export const panel = signal<Panel>("results");
/** The file in the editor, and a line to show. */
export const opened = signal<{ path: string; line?: number }>({ path: MANIFEST });

export const placed = computed((): { text: string; place?: Place }[] =>
  problems.value.map((text) => ({ text, place: placeOf(text, Object.keys(project.peek().files)) })),
);

export const engine = new Engine((text) => (status.value &&= text));

let timer: ReturnType<typeof setTimeout> | undefined;
let isRefreshing = false;

async function refreshOnce(own: Project): Promise<void> {
  const isCurrent = () => project.value === own;
  try {
    const resolved = await engine.resolve(own);
    batch(() => {
      if (graph.value && resolved.diff?.changes.length) diff.value = resolved.diff;
      graph.value = isCurrent() || graph.value ? resolved : undefined;
    });
    if (!isCurrent()) return;
    status.value = "Running…";
    const ran = outcomeOf(await engine.run(own, resolved.outputs));
    if (!isCurrent()) return;
    batch(
      () => ([outcome.value, problems.value] = [ran, [...new Set([...ran.problems, ...resolved.problems])]]),
    );
  } catch (error) {
    if (isCurrent()) batch(() => ([outcome.value, problems.value] = [undefined, problemsOf(error)]));
  }
}

async function refresh(): Promise<void> {
  if (isRefreshing) return;
  isRefreshing = true;
  const watch = setInterval(() => engine.giveWayTo(project.value), PAUSE_MS);
  for (let own; own !== project.value;) await refreshOnce((own = project.value));
  clearInterval(watch);
  [isRefreshing, status.value] = [false, ""];
}

export function update(changes: Partial<Project>, pauseMs = 0): void {
  batch(() => {
    project.value = { ...project.value, ...changes };
    status.value ||= "Running…";
  });
  clearTimeout(timer);
  timer = setTimeout(() => void refresh(), pauseMs);
}

export function open(next: Project, path = Object.keys(next.files).find((own) => own.endsWith(".py"))): void {
  batch(() => {
    graph.value = outcome.value = diff.value = selected.value = undefined;
    notice.value = "";
    [problems.value, project.value, opened.value] = [[], next, { path: path ?? MANIFEST }];
    update({});
  });
}

export function write(path: string, content: Content | undefined, pauseMs = 0): void {
  const files = { ...project.value.files, [path]: content! };
  if (content === undefined) delete files[path];
  update({ files }, pauseMs);
}

export function type(path: string, text: string): void {
  notice.value = "";
  write(path, text, PAUSE_MS);
}

/** Shows what goes wrong in something that the user asked for. */
export async function attempt(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    notice.value = problemsOf(error).join("\n");
  }
}

let settings: Promise<void> = Promise.resolve();

/** Changes a key of wadi.toml. `value` is TOML, or else a string; with none, the key goes. */
export function set(keys: string[], value?: string): Promise<void> {
  engine.giveWayTo();
  const edit = async () => {
    const before = manifestOf(project.value);
    const after = await engine.edit(before, settingKeys(project.value, ...keys), value);
    // The user may have typed, or opened another project, while the worker was busy.
    if (manifestOf(project.value) !== before)
      throw new Error("wadi.toml changed meanwhile, so set that again");
    write(MANIFEST, after);
  };
  // Each starts from the text that the one before it made.
  return (settings = settings.then(() => attempt(edit)));
}

export function show(place: Place): void {
  batch(() => ([opened.value, panel.value] = [place, "code"]));
}
