// The page's side of the worker. Ending the worker is how a runaway module is stopped.

import { manifestOf, type Content, type Pairs, type Project } from "./project";
import {
  HEARTBEAT_MS,
  Problems,
  type Asked,
  type Graph,
  type Message,
  type Question,
  type Service,
} from "./protocol";

export const SITE = new URL(".", location.href).href;

/** A new worker is slow to start, so a call is given this long. */
const PATIENCE_MS = 1000;

type Answer<M extends keyof Service> = Awaited<ReturnType<Service[M]>>;

function startWorker(): Worker {
  const script = `import ${JSON.stringify(`${SITE}code/worker.js`)}`;
  return new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
}

export class Engine {
  private worker?: Worker;
  private sent = new Map<string, Content>();
  private asked?: Project;
  private resolved?: [Project, Graph];
  private queue: Promise<unknown> = Promise.resolve();
  private abandon?: (problems: Problems) => void;
  private callStarted?: number;

  constructor(private readonly onStatus: (text: string) => void) {}

  /** Fails the question that is under way. The next one gets a new worker. */
  stop(reason: string): void {
    this.worker?.terminate();
    [this.worker, this.sent, this.resolved] = [undefined, new Map(), undefined];
    this.abandon?.(new Problems([reason]));
  }

  /** Stops a module that has long held the worker, unless it does so for this project. */
  giveWayTo(project?: Project): void {
    const isStuck = performance.now() - (this.callStarted ?? Infinity) > PATIENCE_MS;
    if (isStuck && project !== this.asked) this.stop("the project has changed");
  }

  private ask<M extends keyof Service>(method: M, ...parameters: Parameters<Service[M]>): Promise<Answer<M>> {
    const worker = (this.worker ??= startWorker());
    let watchdog: ReturnType<typeof setTimeout> | undefined;
    return new Promise<Answer<M>>((resolve, reject) => {
      this.abandon = reject;
      worker.onerror = () => this.stop("the playground's worker did not start");
      worker.onmessage = ({ data }: MessageEvent<Message>) => {
        clearTimeout(watchdog);
        this.callStarted = "calling" in data ? performance.now() : undefined;
        if ("status" in data) this.onStatus(data.status);
        else if ("answer" in data) resolve(data.answer as Answer<M>);
        else if ("problems" in data && data.isFatal) this.stop(data.problems.join("\n"));
        else if ("problems" in data) reject(new Problems(data.problems));
        else if ("calling" in data) {
          const reason =
            `the module \`${data.calling}\` was stopped: it went past its timeout of ${data.timeoutMs / 1000}s\n` +
            `  hint: raise \`timeout\` under [limits.${data.calling}] in wadi.toml`;
          watchdog = setTimeout(
            () => this.stop(reason),
            Math.min(data.timeoutMs + HEARTBEAT_MS, 2 ** 31 - 1),
          );
        }
      };
      worker.postMessage({ site: SITE, method, parameters } satisfies Question);
    }).finally(() => {
      clearTimeout(watchdog);
      this.abandon = this.callStarted = undefined;
    });
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  private async load(project: Project): Promise<Graph> {
    // To resolve it again would lose its difference from the one before.
    if (this.resolved?.[0] === project) return this.resolved[1];
    const files = new Map(Object.entries(project.files));
    const paths = [...new Set([...this.sent.keys(), ...files.keys()])];
    const changed = paths.filter((path) => this.sent.get(path) !== files.get(path));
    [this.sent, this.asked, this.resolved] = [files, project, undefined];
    const graph = await this.ask(
      "resolve",
      changed.map((path) => [path, files.get(path) ?? null]),
      project.profile,
    );
    this.resolved = [project, graph];
    return graph;
  }

  /** None, if wadi.toml cannot be read. */
  slots(project: Project): Promise<Pairs> {
    return this.inTurn(() => this.ask("slots", manifestOf(project), project.profile)).catch(() => []);
  }

  resolve(project: Project): Promise<Graph> {
    return this.inTurn(() => this.load(project));
  }

  run(project: Project, outputs: string[], { observes = false } = {}): Promise<Answer<"run">> {
    const asked: Asked = {
      outputs,
      inputs: project.inputs ?? [],
      overrides: project.overrides ?? [],
      observes,
    };
    return this.inTurn(async () => {
      await this.load(project);
      return this.ask("run", asked);
    });
  }

  edit(manifest: string, keys: string[], value?: string): Promise<string> {
    return this.inTurn(() => this.ask("edit", manifest, keys, value));
  }

  convert(ipc: Uint8Array, name: string): Promise<Uint8Array> {
    return this.inTurn(() => this.ask("convert", ipc, name));
  }
}
