import type { JSX } from "preact";
import { save, zipped } from "../downloads";
import { EXAMPLES } from "../examples/all";
import { openFresh, openWork, works, type Work } from "../keeping";
import { linkTo } from "../links";
import { attempt, engine, notice, project, status } from "../state";
import { goTo, step } from "./Tour";

async function share(): Promise<void> {
  const { link, held, leftOut } = linkTo(project.value);
  const contents = `It holds ${held.join(", ")}${leftOut.length ? `, and leaves out ${leftOut.join(", ")}` : ""}.`;
  try {
    await navigator.clipboard.writeText(link);
    notice.value = `The link is copied. ${contents}`;
  } catch {
    notice.value = `Copy this link. ${contents}\n${link}`;
  }
}

function choose(menu: HTMLSelectElement): void {
  const [chosen, example] = [menu.value, EXAMPLES.find(({ name }) => name === menu.value)];
  [menu.value, step.value] = ["", undefined];
  if (example) openFresh(example);
  else void attempt(() => openWork(chosen));
}

const labelOf = ({ name, time }: Work): string =>
  `${name}, ${new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`;

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

export function Header(): JSX.Element {
  const download = async () => save(`${project.value.name}.zip`, await zipped(project.value, engine));
  return (
    <header>
      <h1>
        <img src="icon.svg" alt="" /> Wadi <span>{project.value.name}</span>
      </h1>
      <span class="status" role="status">
        {status.value}
      </span>
      {status.value && <button onClick={() => engine.stop("the run was stopped")}>Stop</button>}
      <div class="actions">
        <select aria-label="Open" onChange={(event) => choose(event.currentTarget)}>
          <option value="">Open…</option>
          <optgroup label="Examples">
            {EXAMPLES.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </optgroup>
          {works.value.length > 0 && (
            <optgroup label="Your work">
              {works.value.map((work) => (
                <option key={work.id} value={work.id}>
                  {labelOf(work)}
                </option>
              ))}
            </optgroup>
          )}
        </select>
        <button onClick={() => goTo(0)}>Tour</button>
        <button onClick={() => attempt(share)}>Share</button>
        <button onClick={() => attempt(download)}>Download</button>
        <button aria-label="Light or dark" onClick={toggleTheme}>
          ◐
        </button>
      </div>
    </header>
  );
}
