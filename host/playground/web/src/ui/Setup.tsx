// Outputs, modules and config are kept in wadi.toml. Inputs and overrides belong to a run, as flags do.

import type { JSX } from "preact";
import { command } from "../downloads";
import { forget } from "../keeping";
import { PLUGINS, type Pairs } from "../project";
import { attempt, graph, problems, project, set, update } from "../state";

export async function toggleOutput(name: string): Promise<void> {
  const [before, { files }] = [graph.value!, project.value];
  const outputs = before.outputs.includes(name)
    ? before.outputs.filter((own) => own !== name)
    : [...before.outputs, name];
  // The next click may come before the next graph.
  graph.value = { ...before, outputs };
  await set(["outputs"], JSON.stringify(outputs));
  if (project.value.files === files) graph.value = before;
}

interface ValuesProps {
  title: string;
  values: Pairs;
  suggestions: string[];
  onChange(name: string, value?: string): void;
}

function Values({ title, values, suggestions, onChange }: ValuesProps): JSX.Element {
  function add(event: Event): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const fields = new FormData(form);
    onChange(String(fields.get("key")).trim(), String(fields.get("value")));
    form.reset();
  }
  return (
    <fieldset>
      <legend>{title}</legend>
      {values.map(([name, value]) => (
        <div class="row" key={name}>
          <code>{name}</code>
          <input
            aria-label={name}
            ref={(field) => {
              if (field && field !== document.activeElement) field.value = value;
            }}
            onChange={(event) => onChange(name, event.currentTarget.value)}
          />
          <button aria-label={`Remove ${name}`} onClick={() => onChange(name)}>
            ×
          </button>
        </div>
      ))}
      <form class="row" onSubmit={add}>
        <input name="key" aria-label="Name" placeholder="name" list={title} required autocomplete="off" />
        <input name="value" aria-label="Value" placeholder="value" autocomplete="off" />
        <button aria-label="Add">+</button>
      </form>
      <datalist id={title}>
        {suggestions.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </datalist>
    </fieldset>
  );
}

function change(key: "inputs" | "overrides", name: string, value?: string): void {
  const values = new Map(project.value[key]);
  if (value === undefined) values.delete(name);
  else values.set(name, value);
  update({ [key]: [...values] });
}

export function Setup(): JSX.Element {
  const [{ nodes = [], outputs = [], slots = [], config = [] } = {}, own] = [graph.value, project.value];
  const named = (kind: string) => nodes.filter((node) => node.kind === kind).map(({ name }) => name);
  const files = Object.keys(own.files).filter(
    (path) => /\.(py|wasm)$/.test(path) || `${path}/src/lib.rs` in own.files,
  );
  return (
    <div class="setup">
      {problems.value[0] && <pre class="wide bad">{problems.value[0].split("\n")[0]}</pre>}
      <fieldset>
        <legend>Modules</legend>
        {slots.map(([slot, source]) => (
          <div class="row" key={slot}>
            <code>{slot}</code>
            <select
              aria-label={`Module in ${slot}`}
              value={source}
              onChange={(event) => set(["modules", slot], JSON.stringify(event.currentTarget.value))}
            >
              {[...new Set([source, ...files, ...PLUGINS])].map((each) => (
                <option key={each}>{each}</option>
              ))}
            </select>
            <button aria-label={`Remove ${slot}`} onClick={() => set(["modules", slot])}>
              ×
            </button>
          </div>
        ))}
      </fieldset>
      <Values
        title="Config"
        values={config}
        suggestions={named("input")}
        onChange={(key, value) => set(["config", key], value)}
      />
      <Values
        title="Inputs"
        values={own.inputs ?? []}
        suggestions={named("input")}
        onChange={(name, value) => change("inputs", name, value)}
      />
      <Values
        title="Overrides"
        values={own.overrides ?? []}
        suggestions={named("node")}
        onChange={(name, value) => change("overrides", name, value)}
      />
      <fieldset class="wide">
        <legend>Outputs</legend>
        {[...new Set([...nodes.map(({ name }) => name), ...outputs])].map((name) => (
          <label key={name}>
            <input type="checkbox" checked={outputs.includes(name)} onChange={() => toggleOutput(name)} />{" "}
            {name}
          </label>
        ))}
      </fieldset>
      <p class="wide faint">
        In the downloaded project: <code>{command(own)}</code>
      </p>
      <p class="wide">
        <button onClick={() => confirm("Remove this work from the browser?") && attempt(forget)}>
          Forget this work
        </button>
      </p>
    </div>
  );
}
