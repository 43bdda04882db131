import type { JSX } from "preact";
import { addFiles } from "../dropping";
import { attempt, notice, panel, project, type Panel } from "../state";
import { Code } from "./Code";
import { GraphView } from "./GraphView";
import { Header } from "./Header";
import { Results } from "./Results";
import { Runs } from "./Runs";
import { Setup } from "./Setup";
import { Tour } from "./Tour";

const PANELS: Record<Panel, string> = {
  code: "Code",
  graph: "Graph",
  results: "Results",
  setup: "Setup",
  runs: "Runs",
};

function drop(event: DragEvent): void {
  const files = [...(event.dataTransfer?.files ?? [])];
  if (!files.length) return;
  // The editor would paste the file's text.
  event.preventDefault();
  event.stopPropagation();
  void attempt(() => addFiles(files));
}

export function App(): JSX.Element {
  const names = (Object.keys(PANELS) as Panel[]).filter((name) => name !== "runs" || project.value.isServed);
  // A wide screen always shows the code and the graph.
  const lower = panel.value === "code" || panel.value === "graph" ? "results" : panel.value;
  return (
    <div class="app" onDragOver={(event) => event.preventDefault()} onDropCapture={drop}>
      <Header />
      <Tour />
      {notice.value && (
        <div class="notice" role="alert">
          <span>{notice.value}</span>
          <button onClick={() => (notice.value = "")}>Close</button>
        </div>
      )}
      <main data-panel={panel.value}>
        <nav class="tabs panels" aria-label="Panels">
          {names.map((name) => (
            <button
              key={name}
              class={`for-${name} ${name === lower ? "is-lower" : ""}`}
              aria-pressed={panel.value === name}
              onClick={() => (panel.value = name)}
            >
              {PANELS[name]}
            </button>
          ))}
        </nav>
        <Code />
        <GraphView />
        <section class="lower" aria-label={PANELS[lower]}>
          {lower === "results" ? <Results /> : lower === "setup" ? <Setup /> : <Runs />}
        </section>
      </main>
    </div>
  );
}
