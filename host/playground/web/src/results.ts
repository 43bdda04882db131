// A run's results, read from Arrow for display.

import { Precision, Type, tableFromIPC, type DataType } from "@uwdata/flechette";
import type { Report } from "./protocol";

export interface Column {
  name: string;
  isNumeric: boolean;
  /** As a number, or null. */
  number(row: number): number | null;
  text(row: number): string;
}

export interface Result {
  names: string[];
  isScalar: boolean;
  rows: number;
  columns: Column[];
  ipc: Uint8Array;
}

export interface Outcome extends Omit<Report, "results"> {
  results: Result[];
}

const LONGEST_CELL = 200;

function decimal(digits: bigint, scale: number): string {
  const whole = (digits < 0 ? -digits : digits).toString().padStart(scale + 1, "0");
  return (digits < 0 ? "-" : "") + (scale > 0 ? `${whole.slice(0, -scale)}.${whole.slice(-scale)}` : whole);
}

function timestamp(ticks: bigint, digits: number): string {
  const perSecond = 10n ** BigInt(digits);
  const rest = ((ticks % perSecond) + perSecond) % perSecond;
  const second = new Date(Number((ticks - rest) / perSecond) * 1000).toJSON()?.slice(0, -".000Z".length);
  return second
    ? second +
        (rest
          ? decimal(rest, digits)
              .slice(1)
              .replace(/(000)+$/, "")
          : "")
    : String(ticks);
}

/** With the fewest digits that give it back. */
function float(value: number, isSingle: boolean): string {
  if (Object.is(value, -0)) return "-0";
  for (let digits = 1; isSingle && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

function text(value: unknown, type: DataType): string {
  if (value === null || value === undefined) return "null";
  switch (type.typeId) {
    case Type.Date:
      return new Date(value as number).toJSON()?.replace(/T.*/, "") ?? String(value);
    case Type.Float:
      return float(value as number, type.precision < Precision.DOUBLE);
    case Type.Timestamp:
      return timestamp(value as bigint, 3 * type.unit) + (type.timezone ? "Z" : "");
    case Type.Duration:
      return `${Number(value) / 1000 ** type.unit}s`;
    case Type.Decimal:
      return decimal(BigInt(value as bigint), type.scale);
    case Type.Binary:
      return `${(value as Uint8Array).length} bytes`;
    case Type.List:
      return `[${Array.from((value as unknown[]).slice(0, LONGEST_CELL), (own) => text(own, type.children[0]!.type)).join(", ")}]`;
    case Type.Struct:
      return `{${type.children.map((own) => `${own.name}: ${text((value as Record<string, unknown>)[own.name], own.type)}`).join(", ")}}`;
    default:
      return String(value);
  }
}

export function outcomeOf({ report, streams }: { report: Report; streams: Uint8Array[] }): Outcome {
  const results = report.results.map((result, position): Result => {
    const ipc = streams[position]!;
    const table = tableFromIPC(ipc, { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true });
    const columns = table.schema.fields.map(({ name, type }, at): Column => {
      const values = table.getChildAt(at);
      return {
        name,
        isNumeric: type.typeId === Type.Int || type.typeId === Type.Float,
        number: (row) => (values.at(row) === null ? null : Number(values.at(row))),
        text(row) {
          const whole = text(values.at(row), type);
          return whole.length > LONGEST_CELL ? `${whole.slice(0, LONGEST_CELL)}…` : whole;
        },
      };
    });
    return { ...result, rows: table.numRows, columns, ipc };
  });
  return { ...report, results };
}

export interface Bar {
  label: string;
  count: number;
}

const BINS = 16;
const MOST_COUNTED = 100_000;

/** Of evenly spaced rows, if there are many: ranges of the finite numbers, or else the commonest values. */
export function histogram(column: Column, rows: number): Bar[] {
  const step = Math.ceil(rows / MOST_COUNTED);
  const sample = Array.from({ length: Math.ceil(rows / step) }, (_, position) => position * step);
  if (!column.isNumeric) {
    const groups = [...Map.groupBy(sample, (row) => column.text(row))];
    return groups
      .map(([label, own]) => ({ label, count: own.length }))
      .sort((a, b) => b.count - a.count)
      .slice(0, BINS);
  }
  const numbers = Float64Array.from(sample, (row) => column.number(row) ?? NaN)
    .filter(Number.isFinite)
    .sort();
  const [least = 0, most = 0] = [numbers[0], numbers.at(-1)];
  const bins = least === most ? 1 : BINS;
  const edge = (bin: number) => Number((least + ((most - least) * bin) / bins).toPrecision(4));
  const bars = Array.from({ length: bins }, (_, bin) => ({
    label: `${edge(bin)} to ${edge(bin + 1)}`,
    count: 0,
  }));
  for (const number of numbers) {
    bars[Math.min(bins - 1, Math.floor(((number - least) / (most - least)) * bins) || 0)]!.count++;
  }
  return numbers.length ? bars : [];
}
