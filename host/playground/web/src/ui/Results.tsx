import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { save } from "../downloads";
import type { Diff } from "../protocol";
import type { Outcome } from "../results";
import { attempt, diff, engine, outcome, panel, placed, show, status } from "../state";
import { Table } from "./Table";

export const milliseconds = (taken: number): string => `${taken.toFixed(taken < 10 ? 1 : 0)} ms`;

function Changes({ own: { changes, downstream, breaks } }: { own: Diff }): JSX.Element {
  const kinds = [...Map.groupBy(changes, ({ kind }) => (kind === "code" ? "new code" : kind))];
  const summary = kinds.map(
    ([kind, all]) =>
      `${kind}: ${all.length > 3 ? `${all.length} nodes` : all.map(({ node }) => node).join(", ")}`,
  );
  return (
    <details class="changes">
      <summary>Last change — {summary.join("; ")}</summary>
      <ul>
        {changes.map(({ node, kind, before, after }) => (
          <li key={node + kind}>
            <code>{node}</code>{" "}
            {kind === "code" ? (
              "has new code"
            ) : (
              <>
                <del>{before}</del> <ins>{after}</ins>
              </>
            )}
          </li>
        ))}
        {downstream.length > 0 && <li>Downstream: {downstream.join(", ")}</li>}
        {breaks.length ? (
          breaks.map((text) => (
            <li key={text} class="bad">
              {text}
            </li>
          ))
        ) : (
          <li class="good">No consumer breaks.</li>
        )}
      </ul>
    </details>
  );
}

function Values({ own }: { own: Outcome }): JSX.Element {
  const [chosen, choose] = useState(0);
  const [scalars, tables] = [
    own.results.find((each) => each.isScalar),
    own.results.filter((each) => !each.isScalar),
  ];
  // As a table too, where they can be downloaded.
  if (scalars && tables.length) tables.push(scalars);
  const table = tables[chosen] ?? tables[0];
  const download = async (name: string) => save(name, await engine.convert((table ?? scalars)!.ipc, name));
  return (
    <>
      {scalars && (
        <dl class="scalars">
          {scalars.columns.map((column) => (
            <div key={column.name}>
              <dt>{column.name}</dt>
              <dd>{column.text(0)}</dd>
            </div>
          ))}
        </dl>
      )}
      {table && <Table result={table} />}
      <div class="bar footer">
        <span class="faint" data-milliseconds={own.milliseconds}>
          {table && `${table.rows.toLocaleString("en")} rows in `}
          {milliseconds(own.milliseconds)}
        </span>
        <nav class="tabs" aria-label="Tables">
          {tables.length > 1 &&
            tables.map((each, position) => (
              <button key={position} aria-pressed={each === table} onClick={() => choose(position)}>
                {each.names.length > 2 ? `${each.names[0]}, …` : each.names.join(", ")}
              </button>
            ))}
        </nav>
        <button onClick={() => attempt(() => download("results.csv"))}>CSV</button>
        <button onClick={() => attempt(() => download("results.parquet"))}>Parquet</button>
      </div>
    </>
  );
}

export function Results(): JSX.Element {
  const own = outcome.value;
  const warnings = own?.checks.filter(({ warn, failure }) => warn && failure) ?? [];
  return (
    <div class="results" aria-busy={!!status.value}>
      <div class="messages">
        {placed.value.map(({ text, place }) => (
          <div key={text} class="problem" role="alert">
            <pre>{text}</pre>
            {place && <button onClick={() => show(place)}>Line {place.line}</button>}
            {/--(input|config|override)/.test(text) && (
              <button onClick={() => (panel.value = "setup")}>Set it here</button>
            )}
          </div>
        ))}
        {diff.value && <Changes own={diff.value} />}
        {own &&
          own.results.length > 0 &&
          own.sampled.map((url) => (
            <p key={url} class="note">
              {url} was read from bundled sample data, not from a cloud.
            </p>
          ))}
        {warnings.map(({ node, rule, failure }) => (
          <p key={node + rule} class="note warning">
            {node} fails the check {rule}, which only warns: {failure?.split("\n")[0]}
          </p>
        ))}
        {own && own.logs.length > 0 && (
          <details open={own.logs.length < 4}>
            <summary>Log</summary>
            <pre>{own.logs.join("\n")}</pre>
          </details>
        )}
      </div>
      {own && own.results.length > 0 && <Values own={own} />}
    </div>
  );
}
