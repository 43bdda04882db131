import type { JSX } from "preact";
import { addFiles, addModule } from "../dropping";
import { standIn } from "../examples/first";
import { MANIFEST } from "../project";
import { attempt, opened, placed, project, type } from "../state";
import { Editor } from "./Editor";

function newModule(): Promise<void> {
  let number = 1;
  while (`module_${number}.py` in project.value.files) number++;
  return addModule(`module_${number}.py`, `def answer_${number}() -> int:\n    return 6 * 7\n`);
}

async function choose(chooser: HTMLInputElement): Promise<void> {
  const files = [...(chooser.files ?? [])];
  chooser.value = "";
  await addFiles(files);
}

export function Code(): JSX.Element {
  const { files } = project.value;
  // Dropped data may have taken the place of the open file.
  const path = typeof files[opened.value.path] === "string" ? opened.value.path : MANIFEST;
  const [content, isRust] = [files[path], path.endsWith(".rs")];
  const marks = placed.value.flatMap(({ text, place }) =>
    place?.path === path ? [{ text, line: place.line }] : [],
  );
  return (
    <section class="code" aria-label="Code">
      <div class="bar">
        <nav class="tabs" aria-label="Files">
          {Object.keys(files)
            .filter((own) => typeof files[own] === "string")
            .map((own) => (
              <button
                key={own}
                title={own}
                aria-pressed={own === path}
                onClick={() => (opened.value = { path: own })}
              >
                {own.replace("/src/lib.rs", ".rs").replace(/.*\//, "")}
              </button>
            ))}
        </nav>
        <button onClick={newModule}>+ Python</button>
        <label
          class="button"
          title="A component, a Python module, or CSV or Parquet data. It stays in this browser."
        >
          + File
          <input
            type="file"
            multiple
            onChange={({ currentTarget }) => attempt(() => choose(currentTarget))}
          />
        </label>
      </div>
      <Editor
        key={`${project.value.name}/${path}`}
        path={path}
        text={typeof content === "string" ? content : ""}
        isReadOnly={isRust}
        marks={marks}
        shown={opened.value}
        onChange={(text) => type(path, text)}
      />
      {isRust && <p class="note">Rust runs prebuilt here. To change it, download the project.</p>}
      {standIn(content) && <p class="note">Its twin in Rust is running. Python loads when you first edit.</p>}
    </section>
  );
}
