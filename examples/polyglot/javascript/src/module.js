// The world of wit/module.wit, for functions from f64 values to an f64 value. The host asks only for
// what `describe` declares, so every step here is a `call` and every port is `columns`.
import { Float64, RecordBatch, Table, makeData, tableFromIPC, tableToIPC, util } from "apache-arrow";
import { emit, enter } from "wadi:module/host@1.0.0";
import { functions } from "./nodes.js";

const F64_VALUE = { tag: "value", val: [{ tag: "f64" }] };

let program;
// Each slot holds an array of numbers and nulls.
const slots = [];

export const nodes = {
  describe() {
    return functions.map(({ name, doc, parameters }) => ({
      name,
      doc,
      location: "src/nodes.js",
      parameters: parameters.map((name) => ({ name, view: F64_VALUE })),
      returns: F64_VALUE,
      attributes: "",
    }));
  },

  open(opened, constants) {
    program = opened;
    program.constants.forEach((port, i) => read(port, constants[i]));
  },

  push(rows, inputs) {
    program.inputs.forEach((port, i) => read(port, inputs[i]));
    let taken = 0;
    program.steps.forEach((step, i) => {
      enter(i);
      const columns = Array.from(program.arguments.slice(taken, taken + step.arguments), (slot) => slots[slot]);
      taken += step.arguments;
      slots[step.result] = mapRows(functions[step.function].call, columns, rows);
    });
    if (program.output) emit(write(program.output));
  },

  // Only a `folded` parameter has a state to hand over.
  finish() {
    return [];
  },
};

function mapRows(call, columns, rows) {
  const results = [];
  const values = [];
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < columns.length; i++) {
      // A constant's one row stands for every row.
      values[i] = columns[i][columns[i].length === 1 ? 0 : row];
    }
    try {
      results[row] = values.includes(null) ? null : (call(...values) ?? null);
    } catch (error) {
      // The bindings return a thrown record as the result's `failure`; a thrown Error would trap.
      throw { message: String(error), row };
    }
  }
  return results;
}

function read(port, pieces) {
  const table = tableFromIPC(pieces);
  port.val.forEach((slot, i) => {
    const column = table.getChildAt(i);
    // `toArray` copies nothing, but does not show nulls.
    slots[slot] = column.nullCount > 0 ? [...column] : column.toArray();
  });
}

function write(port) {
  // Columns are matched by position, so any names will do.
  const columns = Array.from(port.val, (slot, i) => [`c${i}`, toArrow(slots[slot])]);
  return [tableToIPC(new Table(new RecordBatch(Object.fromEntries(columns))), "stream")];
}

function toArrow(values) {
  const nullBitmap = values.includes(null) ? util.packBools(values.map((value) => value !== null)) : undefined;
  return makeData({ type: new Float64(), data: new Float64Array(values), nullBitmap });
}
