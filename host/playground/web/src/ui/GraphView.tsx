// The core lays out and draws the graph. This makes that picture answer to the mouse and the keyboard.

import { select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Graph } from "../protocol";
import { diff, graph, project, selected } from "../state";
import { Inspector } from "./Inspector";

/** The positions that a walk along the edges reaches: forwards from 0, and backwards from 1. */
function reached({ edges }: Graph, start: number, from: 0 | 1): Set<number> {
  const [found, next] = [new Set([start]), Map.groupBy(edges, (edge) => edge[from])];
  for (const position of found) for (const edge of next.get(position) ?? []) found.add(edge[1 - from]!);
  return found;
}

function draw(own: Graph, canvas: HTMLElement): void {
  const svg = new DOMParser().parseFromString(own.svg, "image/svg+xml").documentElement;
  svg.querySelectorAll<SVGElement>(".node").forEach((card, position) => {
    const { name, kind, type } = own.nodes[position]!;
    Object.assign(card.dataset, { name, kind });
    card.tabIndex = 0;
    card.role = "button";
    card.ariaLabel = `${name}, ${type}`;
  });
  canvas.replaceChildren(svg);
}

function mark(own: Graph, canvas: HTMLElement, search: string): void {
  const at = own.nodes.findIndex(({ name }) => name === selected.value);
  const [up, down] = [reached(own, at, 1), reached(own, at, 0)];
  const changed = new Set(diff.value?.changes.map(({ node }) => node));
  canvas.querySelectorAll(".node").forEach(({ classList }, position) => {
    const { name } = own.nodes[position]!;
    const isFaded = search
      ? !name.toLowerCase().includes(search)
      : at >= 0 && !up.has(position) && !down.has(position);
    classList.toggle("selected", position === at);
    classList.toggle("faded", isFaded);
    classList.toggle("output", own.outputs.includes(name));
    classList.toggle("changed", changed.has(name));
    classList.toggle("override", !!project.value.overrides?.some(([node]) => node === name));
  });
  canvas.querySelectorAll(".edge").forEach(({ classList }, position) => {
    const [from, to] = own.edges[position]!;
    classList.toggle("upstream", up.has(to));
    classList.toggle("downstream", down.has(from));
    classList.toggle("faded", at >= 0 && !up.has(to) && !down.has(from));
  });
}

export function GraphView(): JSX.Element {
  const [own, [search, setSearch]] = [graph.value, useState("")];
  const [frame, canvas, isMoved] = [
    useRef<HTMLDivElement>(null),
    useRef<HTMLDivElement>(null),
    useRef(false),
  ];
  const zoomer = useMemo(
    () =>
      zoom<HTMLDivElement, unknown>()
        .scaleExtent([0.02, 3])
        .on("zoom", ({ transform: { x, y, k }, sourceEvent }: D3ZoomEvent<HTMLDivElement, unknown>) => {
          canvas.current!.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
          isMoved.current ||= !!sourceEvent;
        }),
    [],
  );
  const view = () => select(frame.current!);

  function fit(): void {
    const [{ clientWidth, clientHeight }, { offsetWidth, offsetHeight }] = [frame.current!, canvas.current!];
    if (!offsetWidth) return;
    const scale = Math.min(1.15, clientWidth / offsetWidth, clientHeight / offsetHeight);
    const [x, y] = [(clientWidth - offsetWidth * scale) / 2, (clientHeight - offsetHeight * scale) / 2];
    view().call(zoomer.transform, zoomIdentity.translate(x, y).scale(scale));
    isMoved.current = false;
  }

  function centre(card: Element): void {
    const { x, y, width, height } = (card as SVGGraphicsElement).getBBox();
    view().call(zoomer.translateTo, x + width / 2, y + height / 2);
    isMoved.current = true;
  }

  function pick({ target }: Event): void {
    selected.value = (target as Element).closest<SVGElement>(".node")?.dataset.name;
  }

  function press(event: KeyboardEvent): void {
    const steps: Record<string, [number, number]> = {
      ArrowLeft: [1, 0],
      ArrowRight: [-1, 0],
      ArrowUp: [0, 1],
      ArrowDown: [0, -1],
    };
    const step = steps[event.key];
    if (step) view().call(zoomer.translateBy, step[0] * 60, step[1] * 60);
    else if (event.key === "Enter" || event.key === " ") pick(event);
    else if (event.key === "Escape") selected.value = undefined;
    else return;
    event.preventDefault();
  }

  function find(event: Event): void {
    event.preventDefault();
    const cards = [...canvas.current!.querySelectorAll<SVGElement>(".node:not(.faded)")];
    const card = cards.find(({ dataset }) => dataset.name === search) ?? cards[0];
    if (!card) return;
    selected.value = card.dataset.name;
    setSearch("");
    view().call(zoomer.scaleTo, 1);
    centre(card);
  }

  useLayoutEffect(() => {
    view().call(zoomer);
    const observer = new ResizeObserver(() => isMoved.current || fit());
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (own) draw(own, canvas.current!);
    else canvas.current!.replaceChildren();
    if (!own || !isMoved.current) fit();
    isMoved.current &&= !!own;
  }, [own?.svg]);

  useLayoutEffect(() => {
    if (own) mark(own, canvas.current!, search.toLowerCase());
  }, [own, search, selected.value, diff.value, project.value.overrides]);

  const node = own?.nodes.find(({ name }) => name === selected.value);
  return (
    <section class="graph" aria-label="Graph">
      <div class="picture">
        <form class="bar" onSubmit={find}>
          <input
            type="search"
            placeholder="Find a node"
            aria-label="Find a node"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
          <button type="button" aria-label="Zoom out" onClick={() => view().call(zoomer.scaleBy, 0.8)}>
            −
          </button>
          <button type="button" aria-label="Zoom in" onClick={() => view().call(zoomer.scaleBy, 1.25)}>
            +
          </button>
          <button type="button" onClick={fit}>
            Fit
          </button>
        </form>
        <div
          class="frame"
          ref={frame}
          onClick={pick}
          onKeyDown={press}
          onFocusIn={({ target }) =>
            (target as Element).matches(":focus-visible") && centre(target as Element)
          }
        >
          <div class="canvas" ref={canvas} />
        </div>
      </div>
      {node && <Inspector node={node} />}
    </section>
  );
}
