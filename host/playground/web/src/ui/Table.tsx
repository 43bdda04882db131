// Only the cells in view are ever made, so a million rows cost what fifty do.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import "regular-table";
import "regular-table/dist/css/sub-cell-scrolling.css";
import type { RegularTableElement } from "regular-table";
import type { Result } from "../results";

const between = (start: number, end: number): number[] =>
  Array.from({ length: end - start }, (_, step) => start + step);

export function Table({ result: { rows, columns } }: { result: Result }): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const table = document.createElement("regular-table") as RegularTableElement;
    parent.current!.replaceChildren(table);
    table.tabIndex = 0;
    table.setDataListener(async (left, top, right, bottom) => {
      const [shown, lines] = [
        columns.slice(left, right),
        between(top, Math.max(top, Math.min(bottom, rows))),
      ];
      return {
        num_rows: rows,
        num_columns: columns.length,
        row_headers: lines.map((row) => [String(row)]),
        column_headers: shown.map(({ name }) => [name]),
        data: shown.map((column) => lines.map((row) => column.text(row))),
      };
    });
    const observer = new ResizeObserver(() => void table.draw());
    observer.observe(table);
    return () => observer.disconnect();
  }, [columns]);
  return <div class="table" ref={parent} />;
}
