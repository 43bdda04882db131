// A browser lets a Wasm memory grow to the maximum that its module states, so that is rewritten.

export const MODULE_MEMORY = 2 ** 30;

const PAGE = 65536;
const HEADER = 8;
const MEMORY_SECTION = 5;

function leb128(number: number): number[] {
  return number < 128 ? [number] : [(number & 127) | 128, ...leb128(number >>> 7)];
}

export function withMemoryLimit(core: Uint8Array, bytes: number): Uint8Array<ArrayBuffer> {
  let at = HEADER;
  const read = (): number => {
    const byte = core[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * read();
  };
  while (at < core.length) {
    const [start, id, size] = [at, read(), read()];
    const end = at + size;
    if (id === MEMORY_SECTION) {
      const [count, flags, least] = [read(), read(), read()];
      if (count === 0) break;
      if (count > 1 || flags > 1) throw new Error("it has several memories, or a shared or 64-bit one");
      const body = [1, 1, ...leb128(least), ...leb128(Math.min(flags ? read() : Infinity, bytes / PAGE))];
      const section = [id, body.length, ...body];
      const limited = new Uint8Array(start + section.length + core.length - end);
      limited.set(core.subarray(0, start));
      limited.set(section, start);
      limited.set(core.subarray(end), start + section.length);
      return limited;
    }
    at = end;
  }
  return new Uint8Array(core);
}
