import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { ABSENTEEISM, CLOUDS, STRANGER } from "../examples/all";
import { FIRST } from "../examples/first";
import { openFresh } from "../keeping";
import { manifestOf, type Project } from "../project";
import { opened, project, selected, set, write } from "../state";

interface Step {
  title: string;
  text: string;
  example: Project;
  path?: string;
  action: [label: string, run: () => unknown];
}

function append(name: string, source: string): void {
  const text = String(project.value.files["features.py"] ?? "");
  if (!text.includes(`def ${name}(`)) write("features.py", `${text}\n\n${source}\n`);
  opened.value = { path: "features.py", line: Infinity };
  selected.value = name;
}

const RUST = "modules/features/src/lib.rs";

const STEPS: Step[] = [
  {
    title: "A function is a node",
    text: "Its name is the node's name, and its parameters name what it reads. Edit one, or add one, and the graph and the results follow.",
    example: FIRST,
    action: [
      "Add a node",
      () =>
        append(
          "is_cheap",
          "def is_cheap(spend_per_signup: float) -> bool:\n    return spend_per_signup < 0.5",
        ),
    ],
  },
  {
    title: "Aggregates",
    text: "A plain parameter sees one row. A Window sees the rows before it, and a Folded parameter sums up a whole column, a piece at a time.",
    example: FIRST,
    action: [
      "Add an aggregate",
      () =>
        append(
          "total_signups",
          "def total_signups(signups: Folded[Moments]) -> float:\n    return signups.sum()",
        ),
    ],
  },
  {
    title: "Variants",
    text: "This project's modules are in Rust. Two functions define is_summer, and the config chooses between them.",
    example: ABSENTEEISM,
    path: RUST,
    action: ["Move north", () => ((selected.value = "is_summer"), set(["config", "hemisphere"], "north"))],
  },
  {
    title: "Swap GCP for Azure",
    text: "The loader is one line of wadi.toml, and no other module changes. Here both buckets are bundled sample data: the browser reaches no cloud.",
    example: CLOUDS,
    action: ["Swap to Azure", () => set(["modules", "storage"], "wadi:azure")],
  },
  {
    title: "Checks",
    text: "wadi.toml says that an age lies between 16 and 80. A run whose values fail a check gives no results.",
    example: ABSENTEEISM,
    path: "wadi.toml",
    action: ["Lower the limit to 50", () => set(["nodes", "age", "check", "range", "max"], "50")],
  },
  {
    title: "A stranger's module",
    text: "It wants the network, and a module gets nothing that wadi.toml does not grant. Even with the grant, data tagged pii may not reach it.",
    example: STRANGER,
    action: [
      "Grant it the network",
      () => set(["grants", "vendor", "http"], '["POST https://vendor.example/"]'),
    ],
  },
];

export const step = signal<number | undefined>(undefined);

export function goTo(next: number): void {
  const { example, path } = STEPS[next]!;
  const isOpen = project.value.name === example.name && manifestOf(project.value) === manifestOf(example);
  if (!isOpen) openFresh(example, path);
  step.value = next;
}

export function Tour(): JSX.Element | null {
  const at = step.value;
  if (at === undefined) return null;
  const { title, text, action } = STEPS[at]!;
  const isLast = at + 1 === STEPS.length;
  return (
    <aside class="tour" aria-label="Tour">
      <p aria-live="polite">
        <b>
          {at + 1}/{STEPS.length} {title}.
        </b>{" "}
        {text}
      </p>
      <div class="actions">
        <button class="primary" onClick={action[1]}>
          {action[0]}
        </button>
        {at > 0 && <button onClick={() => goTo(at - 1)}>Back</button>}
        {!isLast && <button onClick={() => goTo(at + 1)}>Next</button>}
        <button onClick={() => (step.value = undefined)}>{isLast ? "Finish" : "Close"}</button>
      </div>
    </aside>
  );
}
