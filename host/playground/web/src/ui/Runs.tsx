// The records that `wadi run` has left in a project that `wadi playground` serves.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { download } from "../project";
import { attempt } from "../state";

interface Run {
  id: string;
  time: string;
  status: string;
  seconds: number;
  outputs: string[];
}

export function Runs(): JSX.Element {
  const [runs, setRuns] = useState<Run[]>();
  useEffect(() => void attempt(async () => setRuns(await (await download("runs.json")).json())), []);
  return (
    <ul class="runs">
      {runs?.length === 0 && <li class="faint">wadi run has left no record in this project yet.</li>}
      {runs?.map(({ id, time, status, seconds, outputs }) => (
        <li key={id}>
          <a href={`runs/${encodeURIComponent(id)}.html`} target="_blank" rel="noreferrer">
            {new Date(time).toLocaleString()}
          </a>
          <span>{status}</span>
          <span class="faint">{seconds.toFixed(2)} s</span>
          <code>{outputs.join(", ")}</code>
        </li>
      ))}
    </ul>
  );
}
