// What the page and its worker say to each other. The core makes the JSON: see ../core/core.wit.

import type { Content, Pairs, Project } from "./project";

export interface GraphNode {
  name: string;
  kind: "node" | "input" | "config" | "unavailable";
  type: string;
  module: string | null;
  location: string | null;
  dependencies: string[];
  tags: Record<string, string[]>;
  checks: string[];
  doc: string;
}

export interface Diff {
  changes: { node: string; kind: string; before: string | null; after: string | null }[];
  downstream: string[];
  breaks: string[];
}

export interface Graph {
  /** It has the nodes, and the edges, in their order here. */
  svg: string;
  nodes: GraphNode[];
  edges: [number, number][];
  outputs: string[];
  slots: Pairs;
  /** Each value as TOML. */
  config: Pairs;
  /** Each file, after the one node that it is for. */
  from: [node: string | null, path: string][];
  problems: string[];
  /** From the graph before it. */
  diff: Diff | null;
}

export interface Report {
  /** Each has outputs that can stand side by side. */
  results: { names: string[]; isScalar: boolean }[];
  problems: string[];
  stages: { nodes: string[]; milliseconds: number }[];
  checks: { node: string; rule: string; warn: boolean; failure: string | null }[];
  logs: string[];
  /** The buckets' URLs that were read from bundled samples. */
  sampled: string[];
  milliseconds: number;
}

export interface Asked {
  outputs: string[];
  inputs: Pairs;
  overrides: Pairs;
  /** Whether the report has stages. */
  observes: boolean;
}

export interface Service {
  slots(manifest: string, profile: Project["profile"]): Promise<Pairs>;
  /** `changed` has the files that differ from those that the worker has, and null for one that is gone. */
  resolve(changed: [string, Content | null][], profile: Project["profile"]): Promise<Graph>;
  /** An Arrow IPC stream for each result. */
  run(asked: Asked): Promise<{ report: Report; streams: Uint8Array[] }>;
  edit(manifest: string, keys: string[], value?: string): Promise<string>;
  convert(ipc: Uint8Array, name: string): Promise<Uint8Array>;
}

export interface Question {
  site: string;
  method: keyof Service;
  parameters: unknown[];
}

/** The page is told of calls no more often than this, since a message costs as much as a small call. */
export const HEARTBEAT_MS = 20;

export type Message =
  | { answer: unknown }
  /** `isFatal` says that the worker cannot go on. */
  | { problems: string[]; isFatal: boolean }
  | { status: string }
  /** A call of this slot's module starts now. */
  | { calling: string; timeoutMs: number }
  | { closed: true };

/** What went wrong, in Wadi's words. */
export class Problems extends Error {
  constructor(readonly all: string[]) {
    super(all.join("\n"));
  }
}

export const problemsOf = (error: unknown): string[] =>
  error instanceof Problems ? error.all : [error instanceof Error ? error.message : String(error)];
