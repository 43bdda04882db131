import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { placeOf } from "../places";
import { problemsOf, type GraphNode } from "../protocol";
import { histogram, outcomeOf, type Outcome, type Result } from "../results";
import { engine, graph, outcome, problems, project, selected, show } from "../state";
import { milliseconds } from "./Results";
import { toggleOutput } from "./Setup";

const PREVIEWED = 5;

/** A run of this node alone, since a node's values may never leave its stage in a larger one. */
function usePreview(name: string): Partial<Outcome> | undefined {
  const [preview, setPreview] = useState<Partial<Outcome>>();
  useEffect(() => {
    let isWanted = true;
    setPreview(undefined);
    void engine
      .run(project.value, [name], { observes: true })
      .then(outcomeOf, (error: unknown) => ({ problems: problemsOf(error) }))
      .then((found) => isWanted && setPreview(found));
    return () => void (isWanted = false);
  }, [name, graph.value, !outcome.value && problems.value[0]]);
  return preview;
}

function Values({ result: { columns, rows, isScalar } }: { result: Result }): JSX.Element {
  const bars = columns.length === 1 && !isScalar && rows ? histogram(columns[0]!, rows) : [];
  const most = Math.max(...bars.map(({ count }) => count));
  return (
    <>
      <h3>{isScalar ? "Value" : `${rows.toLocaleString("en")} rows`}</h3>
      {bars.length > 0 && (
        <figure>
          <div class="histogram" role="img" aria-label="Histogram">
            {bars.map(({ label, count }, position) => (
              <div
                key={position}
                title={`${label}: ${count}`}
                style={{ height: `${(100 * count) / most}%` }}
              />
            ))}
          </div>
          <figcaption>
            <span>{bars[0]!.label}</span> <span>{bars.length > 1 && bars.at(-1)!.label}</span>
          </figcaption>
        </figure>
      )}
      <ul class="preview">
        {Array.from({ length: Math.min(rows, PREVIEWED) }, (_, row) => (
          <li key={row}>{columns.map((column) => column.text(row)).join(", ")}</li>
        ))}
      </ul>
    </>
  );
}

export function Inspector({ node }: { node: GraphNode }): JSX.Element {
  const preview = usePreview(node.name);
  const place = placeOf(node.location ?? "", Object.keys(project.value.files));
  const stages = preview?.stages?.filter(({ nodes }) => nodes.includes(node.name)) ?? [];
  const others = new Set(stages.flatMap(({ nodes }) => nodes)).size - 1;
  const verdict = (rule: string) => {
    const check = preview?.checks?.find((own) => own.node === node.name && rule.startsWith(own.rule));
    return check && (check.failure ? <span class="bad">fails</span> : <span class="good">passes</span>);
  };
  return (
    <aside class="inspector" aria-label="Node">
      <div class="title">
        <h2>{node.name}</h2>
        <button aria-label="Close the node" onClick={() => (selected.value = undefined)}>
          ×
        </button>
      </div>
      <p class="faint">
        <code>{node.type}</code> {node.module ? `in ${node.module}` : node.kind}{" "}
        {place && (
          <button class="link" onClick={() => show(place)}>
            line {place.line}
          </button>
        )}
      </p>
      {node.doc && <p>{node.doc}</p>}
      <p>
        {Object.entries(node.tags).map(([key, values]) => (
          <span key={key} class="tag">
            {[key, values.join(", ")].filter(Boolean).join(": ")}
          </span>
        ))}
      </p>
      {node.checks.map((rule) => (
        <p key={rule}>
          <code>{rule}</code> {verdict(rule)}
        </p>
      ))}
      <label>
        <input
          type="checkbox"
          checked={graph.value?.outputs.includes(node.name)}
          onChange={() => toggleOutput(node.name)}
        />{" "}
        Output
      </label>
      {stages.length > 0 && (
        <p class="faint">
          {milliseconds(stages.reduce((sum, stage) => sum + stage.milliseconds, 0))}
          {others > 0 && `, fused with ${others} more`}
        </p>
      )}
      {preview?.results?.[0] && <Values result={preview.results[0]} />}
      {preview?.problems?.[0] && <pre class="bad">{preview.problems[0]}</pre>}
    </aside>
  );
}
