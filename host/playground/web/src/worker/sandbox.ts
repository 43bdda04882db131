// The interface `sandbox` of ../../../core/core.wit.

import { HEARTBEAT_MS, type Message } from "../protocol";
import { Guest, type Module, type Settings } from "./guest";
import { Denied } from "./wasi";

type Span = [address: number, length: number];

function stopOf(error: unknown, guest?: Guest): unknown {
  if (error instanceof Denied) return { tag: "denied", val: error.message };
  if (error instanceof Error && "payload" in error) return { tag: "failure", val: error.payload };
  const isDeep = error instanceof RangeError && /stack/.test(error.message);
  const message = isDeep ? "it overflowed its stack" : error instanceof Error ? error.message : String(error);
  return { tag: "trap", val: guest?.aborted ?? [message, ""] };
}

/** `modules` are by their sources, and `memory` is the core's. */
export function sandbox(
  modules: Map<string, Module>,
  memory: () => ArrayBuffer,
  tell: (message: Message) => void,
): object {
  const guests = new Map<number, Guest>();
  let started = 0;
  const guest = (number: number) => guests.get(number) as Guest;
  const views = (streams: Span[][]) =>
    streams.map((spans) => spans.map(([address, length]) => new Uint8Array(memory(), address, length)));

  // Only the page can stop a call that never returns. It watches from an instance's start to its end.
  let toldAt = -Infinity;
  function watched<T>({ slot, timeoutMs }: Settings, work: () => T, own?: Guest): T {
    if (!own || performance.now() - toldAt > HEARTBEAT_MS) {
      toldAt = performance.now();
      tell({ calling: slot, timeoutMs });
    }
    try {
      return work();
    } catch (error) {
      throw stopOf(error, own);
    }
  }

  function call<T>(number: number, work: (own: Guest) => T): T {
    const own = guest(number);
    own.step = own.emitted = undefined;
    return watched(own.settings, () => work(own), own);
  }

  return {
    start: (settings: Settings) =>
      watched(settings, () => {
        guests.set(++started, new Guest(modules.get(settings.source) as Module, settings));
        return started;
      }),
    describe: (number: number) => call(number, (own) => own.nodes.describe()),
    open: (number: number, program: unknown, constants: Span[][]) =>
      call(number, (own) => own.nodes.open(program, views(constants))),
    push: (number: number, rows: number, inputs: Span[][]) =>
      call(number, (own) => {
        own.nodes.push(rows, views(inputs));
        return own.emitted?.length;
      }),
    copyEmitted: (number: number, [address, length]: Span) =>
      new Uint8Array(memory(), address, length).set(guest(number).emitted!),
    finish: (number: number) => call(number, (own) => own.nodes.finish()),
    listen: (number: number) => guest(number).listen(),
    close(number: number) {
      guests.delete(number);
      toldAt = -Infinity;
      tell({ closed: true });
    },
    milliseconds: () => performance.now(),
  };
}
