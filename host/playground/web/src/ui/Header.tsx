import type { JSX } from "preact";
import { save, zipped } from "../downloads";
import { EXAMPLES } from "../examples/all";
import { earlier, openFresh, openInstead } from "../keeping";
import { linkTo } from "../links";
import { attempt, engine, notice, project, status } from "../state";
import { goTo, step } from "./Tour";

async function share(): Promise<void> {
  const { link, leftOut } = linkTo(project.value);
  const without = leftOut.length ? ` It leaves out ${leftOut.join(", ")}.` : "";
  try {
    await navigator.clipboard.writeText(link);
    notice.value = `The link is copied. It holds your code and settings.${without}`;
  } catch {
    notice.value = `Copy this link.${without}\n${link}`;
  }
}

function choose(menu: HTMLSelectElement): void {
  const [example, back] = [EXAMPLES.find(({ name }) => name === menu.value), earlier.value];
  [menu.value, step.value] = ["", undefined];
  if (example) return openFresh(example);
  earlier.value = undefined;
  if (back) openInstead(back);
}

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
          {earlier.value && <option value=" earlier">your earlier work: {earlier.value.name}</option>}
          {EXAMPLES.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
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
