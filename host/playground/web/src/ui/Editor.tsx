import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { rust } from "@codemirror/lang-rust";
import { StreamLanguage, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { lintGutter, setDiagnostics, type Diagnostic } from "@codemirror/lint";
import { Annotation, EditorState, type Extension, type Line } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { EditorView, basicSetup } from "codemirror";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  path: string;
  text: string;
  isReadOnly: boolean;
  marks: { line: number; text: string }[];
  /** Its line is scrolled to whenever this is a new object. */
  shown: { line?: number };
  onChange(text: string): void;
}

const LANGUAGES: Record<string, () => Extension> = {
  py: python,
  rs: rust,
  toml: () => StreamLanguage.define(toml),
};
const fromOutside = Annotation.define<true>();

const lineAt = ({ state }: EditorView, line: number): Line =>
  state.doc.line(Math.max(1, Math.min(line, state.doc.lines)));

export function Editor({ path, text, isReadOnly, marks, shown, onChange }: Props): JSX.Element {
  const [parent, view] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null)];

  useLayoutEffect(() => {
    const own = (view.current = new EditorView({
      parent: parent.current!,
      doc: text,
      extensions: [
        basicSetup,
        // Escape and then Tab leaves the editor.
        keymap.of([indentWithTab]),
        indentUnit.of("    "),
        lintGutter(),
        EditorView.lineWrapping,
        syntaxHighlighting(classHighlighter),
        Object.entries(LANGUAGES).find(([extension]) => path.endsWith(`.${extension}`))?.[1]() ?? [],
        EditorState.readOnly.of(isReadOnly),
        EditorView.contentAttributes.of({ "aria-label": path }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (docChanged && !transactions[0]?.annotation(fromOutside)) onChange(state.doc.toString());
        }),
      ],
    }));
    return () => own.destroy();
  }, []);

  useLayoutEffect(() => {
    const own = view.current!;
    if (own.state.doc.toString() === text) return;
    own.dispatch({
      changes: { from: 0, to: own.state.doc.length, insert: text },
      annotations: fromOutside.of(true),
    });
  }, [text]);

  useLayoutEffect(() => {
    const own = view.current!;
    const diagnostics = marks.map(({ line, text: message }): Diagnostic => {
      const { to, text: code } = lineAt(own, line);
      return { from: to - code.trimStart().length, to, message, severity: "error" };
    });
    own.dispatch(setDiagnostics(own.state, diagnostics));
  }, [JSON.stringify(marks)]);

  useLayoutEffect(() => {
    if (!shown.line) return;
    const anchor = lineAt(view.current!, shown.line).from;
    view.current!.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
  }, [shown]);

  return <div class="editor" ref={parent} />;
}
