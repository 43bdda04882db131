// WASI 0.2, closed, as the command has it. What runtimes call as they start gets an empty answer, what they
// print becomes log lines, and all else is refused by name.

export class Denied extends Error {}

export interface Surroundings {
  /** Microseconds since 1970, if its node may know. */
  now(): bigint;
  /** Real if its node may have that, and otherwise the same for each instance. */
  randomBytes(count: number): Uint8Array;
  print(bytes: Uint8Array): void;
}

const LARGEST_PIECE = 1 << 20;

/** Has these members, and a refusal in the place of any other. A capital starts the name of a resource. */
function closed<T extends object>(name: string, open: T): T {
  const members = open as Record<string | symbol, unknown>;
  return new Proxy(open, {
    get(_, key) {
      if (typeof key === "symbol" || key in open) return members[key];
      if (/^[A-Z]/.test(key)) return (members[key] = class {});
      return () => {
        throw new Denied(`it called \`${key}\` of ${name}, which is closed`);
      };
    },
  });
}

export function closedWasi(
  names: string[],
  { now, randomBytes, print }: Surroundings,
): Record<string, object> {
  class Pollable {
    ready = () => true;
    block() {}
  }
  class InputStream {
    subscribe = () => new Pollable();
    blockingRead = this.read;
    read() {
      throw { tag: "closed" };
    }
  }
  class OutputStream {
    subscribe = () => new Pollable();
    checkWrite = () => BigInt(LARGEST_PIECE);
    write = print;
    blockingWriteAndFlush = print;
    flush() {}
    blockingFlush() {}
  }
  const bytes = (count: bigint) => {
    if (count > LARGEST_PIECE) throw new Denied(`it asked for ${count} random bytes at once`);
    return randomBytes(Number(count));
  };
  const number = () => new DataView(randomBytes(8).buffer).getBigUint64(0, true);
  const none = () => undefined;
  const open: Record<string, object> = {
    "cli/environment": { getEnvironment: () => [], getArguments: () => [], initialCwd: none },
    "cli/stdin": { getStdin: () => new InputStream() },
    "cli/stdout": { getStdout: () => new OutputStream() },
    "cli/stderr": { getStderr: () => new OutputStream() },
    "cli/terminal-stdin": { getTerminalStdin: none },
    "cli/terminal-stdout": { getTerminalStdout: none },
    "cli/terminal-stderr": { getTerminalStderr: none },
    "filesystem/preopens": { getDirectories: () => [] },
    "io/streams": { InputStream, OutputStream },
    "io/poll": { Pollable, poll: (all: unknown[]) => Uint32Array.from(all.keys()) },
    "clocks/wall-clock": {
      now: (micros = now()) => ({
        seconds: micros / 1_000_000n,
        nanoseconds: Number(micros % 1_000_000n) * 1000,
      }),
      resolution: () => ({ seconds: 0n, nanoseconds: 1000 }),
    },
    // It stands still, and a sleep ends at once.
    "clocks/monotonic-clock": {
      now: () => 0n,
      resolution: () => 1n,
      subscribeDuration: () => new Pollable(),
      subscribeInstant: () => new Pollable(),
    },
    "random/random": { getRandomBytes: bytes, getRandomU64: number },
    "random/insecure": { getInsecureRandomBytes: bytes, getInsecureRandomU64: number },
    "random/insecure-seed": { insecureSeed: () => [number(), number()] },
  };
  return Object.fromEntries(
    names.map((name) => [name, closed(name, open[name.slice("wasi:".length)] ?? {})]),
  );
}
