// Fetching the networks' weights: ZIP files of NumPy arrays.

import { inflate } from "./inflate.js";
import { weightsUrl } from "./weights-location.js";

const ARRAY_TYPES = { "<i2": Int16Array, "<i4": Int32Array, "<i8": BigInt64Array, "<f4": Float32Array };
const text = (bytes) => new TextDecoder().decode(bytes);
const loaded = new Map();

/** From the names in one file of weights to `{ shape, values }`, in row-major order. A file is fetched once. */
export function loadWeights(name) {
  if (!loaded.has(name)) {
    const arrays = download(`${name}.npz`).then(readArchive);
    loaded.set(name, arrays);
    arrays.catch(() => loaded.delete(name));
  }
  return loaded.get(name);
}

async function download(file) {
  const url = weightsUrl(file);
  if (url.protocol === "file:") return new Uint8Array(await (await import("node:fs/promises")).readFile(url));
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The decoder's weights, ${file}, could not be fetched (${response.status}).`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Go through the central directory of a ZIP file, which the last 22 bytes point to. */
async function readArchive(bytes) {
  const view = new DataView(bytes.buffer);
  const short = (at) => view.getUint16(at, true);
  const long = (at) => view.getUint32(at, true);
  const readMember = async (entry) => {
    const name = text(bytes.subarray(entry + 46, entry + 46 + short(entry + 28)));
    const header = long(entry + 42);
    const start = header + 30 + short(header + 26) + short(header + 28);
    const stored = bytes.subarray(start, start + long(entry + 20));
    const isDeflated = short(entry + 10) === 8;
    return [name.replace(/\.npy$/, ""), readArray(isDeflated ? await inflate(stored, long(entry + 24)) : stored)];
  };
  const end = bytes.length - 22;
  const members = [];
  for (let entry = long(end + 16); members.length < short(end + 10); ) {
    members.push(readMember(entry));
    entry += 46 + short(entry + 28) + short(entry + 30) + short(entry + 32);
  }
  return Object.fromEntries(await Promise.all(members));
}

function readArray(bytes) {
  const start = 10 + bytes[8] + 256 * bytes[9];
  const header = text(bytes.subarray(10, start));
  const shape = (header.match(/'shape': \((.*)\)/)[1].match(/\d+/g) ?? []).map(Number);
  const values = new ARRAY_TYPES[header.match(/'descr': '(.*?)'/)[1]](bytes.slice(start).buffer);
  if (header.includes("'fortran_order': False")) return { shape, values };
  const fromColumnMajor = (_, index) => {
    let source = 0;
    for (let axis = shape.length - 1, rest = index; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
      source = source * shape[axis] + (rest % shape[axis]);
    }
    return values[source];
  };
  return { shape, values: values.map(fromColumnMajor) };
}
