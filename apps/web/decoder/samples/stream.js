// samples.md, "Forms": how the entries of an array stand for the samples.

import { RangeDecoder } from "../entropy/range-decoder.js";
import { malformed } from "../errors.js";
import { readOutlines } from "../regions/outlines.js";
import { loadWeights } from "../weights.js";
import { readArray, readInteger } from "./array.js";

const MAX_TABLE = 2 ** 20;

/**
 * The samples of `{ height, width, channels }`, interleaved. Those of pixels that are not valid mean nothing.
 * A stream that is cut gives its whole rows.
 */
export function readSamples(stream, shape, isValid = null) {
  const coder = new RangeDecoder(stream);
  return [readArray, readRanks, readPalette, readPartition][coder.bypass(2)](coder, shape, isValid);
}

function readTable(coder, channels, limit) {
  const width = readInteger(coder) + 1;
  if (width > Math.min(limit, MAX_TABLE)) throw malformed("a table is longer than its samples");
  return readArray(coder, { height: 1, width, channels });
}

async function readRanks(coder, shape, isValid) {
  const nLists = coder.bypass(1) ? shape.channels : 1;
  const lists = [];
  while (lists.length < nLists) {
    const first = readInteger(coder);
    const gaps = await readTable(coder, 1, (shape.height * shape.width * shape.channels) / nLists);
    const list = new Uint32Array(gaps.length + 1).fill(first);
    for (let k = 0; k < gaps.length; k++) list[k + 1] = list[k] + gaps[k];
    lists.push(list);
  }
  const ranks = await readArray(coder, shape, isValid);
  return ranks.map((rank, k) => lists[k % nLists][Math.min(rank, lists[k % nLists].length - 1)]);
}

async function readPalette(coder, shape, isValid) {
  const table = await readTable(coder, shape.channels, shape.height * shape.width);
  return lookUp(table, await readArray(coder, { ...shape, channels: 1 }, isValid), shape.channels);
}

async function readPartition(coder, { height, width, channels }) {
  const stream = { priors: await loadWeights("priors-2"), coder, cell: 1, softness: 0, regionQp: 80 };
  const { cells, count } = readOutlines(stream, height, width);
  return lookUp(await readArray(coder, { height: 1, width: count, channels }), cells, channels);
}

function lookUp(table, indices, channels) {
  const samples = new Uint32Array(indices.length * channels);
  for (let k = 0; k < indices.length; k++) {
    const entry = Math.min(indices[k] * channels, table.length - channels);
    for (let c = 0; c < channels; c++) samples[k * channels + c] = table[entry + c];
  }
  return samples;
}
