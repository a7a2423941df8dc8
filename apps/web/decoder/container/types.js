// format.md, "Types": each type of sample, with the typed array that holds it.
//
// `value` turns an element of that array into a number. `convert` turns a number into an element, as the
// specification does, and `nextUp` gives the element of the next larger value.

import { bitLength } from "../notation.js";

const same = (x) => x;
const round = (x) => Math.floor(x + 0.5);

function integer(name, Samples, kind) {
  const bits = 8 * Samples.BYTES_PER_ELEMENT;
  const [least, most] = kind === "signed" ? [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1] : [0, 2 ** bits - 1];
  const elements =
    bits < 64
      ? { value: same, convert: round, nextUp: (n) => n + 1 }
      : { value: Number, convert: (x) => BigInt(round(x)), nextUp: (n) => n + 1n };
  const isValidEnd = (x) => Number.isInteger(x) && x >= least && x <= most && Math.abs(x) <= 2 ** 52;
  return { name, Samples, kind, bits, ...elements, isValidEnd };
}

function float(name, Samples, elements) {
  const isValidEnd = (x) => Math.abs(x) <= 2 ** 1000 && elements.value(elements.convert(x)) === x;
  return { name, Samples, kind: "float", bits: 8 * Samples.BYTES_PER_ELEMENT, ...elements, isValidEnd };
}

function nativeFloat(name, Samples, Bits, rounded) {
  const scratch = new Samples(1);
  const bits = new Bits(scratch.buffer);
  const nextUp = (x) => {
    scratch[0] = x;
    if (x < 0) bits[0]--;
    else bits[0]++;
    return scratch[0];
  };
  return float(name, Samples, { value: same, convert: (x) => rounded(x) + 0, nextUp }); // −0 + 0 is +0
}

/** Not every JavaScript has arrays of 16-bit floats, so their elements are their bits. */
const HALF_FLOATS = {
  value(bits) {
    const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
    const finite = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
    const magnitude = exponent < 31 ? finite : fraction ? Number.NaN : Number.POSITIVE_INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
  },
  convert(x) {
    const exponent = bitLength(Math.min(Math.abs(x), 65535) * 2 ** 13); // less 1, but 0 for subnormal numbers
    const units = Math.abs(x) * 2 ** (24 - exponent);
    const nearest = units % 1 === 0.5 ? 2 * Math.round(units / 2) : Math.round(units);
    const magnitude = Math.min(1024 * exponent + nearest, 0x7c00);
    return x < 0 && magnitude ? 0x8000 | magnitude : magnitude;
  },
  nextUp: (bits) => (bits >> 15 ? bits - 1 : bits + 1),
};

export const TYPES = [
  integer("uint8", Uint8Array, "unsigned"),
  integer("uint16", Uint16Array, "unsigned"),
  integer("uint32", Uint32Array, "unsigned"),
  integer("uint64", BigUint64Array, "unsigned"),
  integer("int8", Int8Array, "signed"),
  integer("int16", Int16Array, "signed"),
  integer("int32", Int32Array, "signed"),
  integer("int64", BigInt64Array, "signed"),
  { ...integer("bool", Uint8Array, "boolean"), bits: 1, isValidEnd: (x) => x === 0 || x === 1 },
  float("float16", Uint16Array, HALF_FLOATS),
  nativeFloat("float32", Float32Array, Int32Array, Math.fround),
  nativeFloat("float64", Float64Array, BigInt64Array, same),
];

/** A view of samples as unsigned integers of their size. Copying through it keeps every bit, even of a NaN. */
export function bitsOf(samples) {
  const Bits = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array }[samples.BYTES_PER_ELEMENT];
  return new Bits(samples.buffer, samples.byteOffset, samples.length);
}
