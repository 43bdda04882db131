// One instance of a module, and all that it can call: see wit/module.wit.

import type { Component } from "./components";
import { MODULE_MEMORY } from "./memory";
import { Denied, closedWasi } from "./wasi";

export interface Module {
  component: Component;
  /** For the Python interpreter: a file's name and its source. */
  payload?: [string, Uint8Array];
}

export interface Settings {
  slot: string;
  source: string;
  timeoutMs: number;
  clock: boolean;
  entropy: boolean;
}

export interface Nodes {
  describe(): unknown;
  open(program: unknown, constants: Uint8Array[][]): void;
  push(rows: number, inputs: Uint8Array[][]): void;
  finish(): unknown;
}

const LONGEST_TEXT = 4096;
const MOST_LOGGED = 64 << 10;

function undeclared(what: string, key: string): never {
  throw new Denied(
    `it asked for ${what}, which its node does not declare: give the node @needs(${key}=True), and its slot the grant \`${key} = true\``,
  );
}

let spare = new Uint8Array();

/** End to end, and good until the next call. */
function joined(pieces: Uint8Array[]): Uint8Array {
  // Pieces may overlap, so their sum is not bounded by the memory that they are in.
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  if (length > MODULE_MEMORY) throw new Error("the module emitted more than its memory can hold");
  if (length > spare.length) spare = new Uint8Array(length);
  pieces.reduce((at, piece) => (spare.set(piece, at), at + piece.length), 0);
  return spare.subarray(0, length);
}

export class Guest {
  readonly nodes: Nodes;
  step?: number;
  emitted?: Uint8Array;
  /** The message and location of a panic. */
  aborted?: [string, string];
  private lines: { step?: number; level: string; message: string }[] = [];
  private logged = 0;
  private printed = "";
  private readonly decoder = new TextDecoder();

  constructor(
    { component, payload }: Module,
    readonly settings: Settings,
  ) {
    const now = () => (settings.clock ? BigInt(Date.now()) * 1000n : undeclared("the time", "clock"));
    const randomBytes = (count: number) => {
      const bytes = new Uint8Array(count);
      for (let at = 0; settings.entropy && at < count; at += 65536) {
        crypto.getRandomValues(bytes.subarray(at, at + 65536));
      }
      return bytes;
    };
    const wasi = component.imports.filter((name) => name.startsWith("wasi:"));
    const { exports } = component.instantiate({
      ...closedWasi(wasi, { now, randomBytes, print: (bytes) => this.print(bytes) }),
      "wadi:module/host": {
        enter: (step: number) => void (this.step = step),
        emit: (pieces: Uint8Array[]) => {
          if (this.emitted) throw new Error("the module emitted more than one stream for a batch");
          this.emitted = joined(pieces);
        },
        abort: (message: string, location: string) => {
          this.aborted = [message.slice(0, LONGEST_TEXT), location.slice(0, LONGEST_TEXT)];
        },
        log: (level: string, message: string) => this.log(level, message),
      },
      "wadi:module/ambient": {
        now,
        entropy: () =>
          settings.entropy
            ? new BigUint64Array(randomBytes(8).buffer)[0]
            : undeclared("real randomness", "entropy"),
      },
      "wadi:module/payload": { read: () => payload },
    });
    this.nodes = exports["wadi:module/nodes@1.0.0"] as Nodes;
    if (!this.nodes) throw new Error("it is not a Wadi module: it does not export wadi:module/nodes@1.0.0");
  }

  private log(level: string, message: string): void {
    // An empty line is not free.
    this.logged += Math.min(message.length, LONGEST_TEXT) + 16;
    if (this.logged <= MOST_LOGGED)
      this.lines.push({ step: this.step, level, message: message.slice(0, LONGEST_TEXT) });
  }

  private print(bytes: Uint8Array): void {
    const lines = (this.printed + this.decoder.decode(bytes, { stream: true })).split("\n");
    this.printed = lines.pop()?.slice(0, LONGEST_TEXT) ?? "";
    for (const line of lines) this.log("info", line);
  }

  /** What it has said since it was last asked. */
  listen(): unknown {
    if (this.printed) this.print(Uint8Array.of(10));
    return { step: this.step, lines: this.lines.splice(0) };
  }
}
