// lossy.md, "Quantisation matrix" and "Blocks": what each block of a plane says before its levels.

import { clip, clipOffset, flag, floorDivide, L, S } from "../notation.js";

const N_BANDS = 112;

/** What each band adds to the QP. */
export function readMatrix(network, stream) {
  const matrix = new Int32Array(N_BANDS);
  if (!stream.isAdaptive) return matrix;
  const knots = [];
  network.features.fill(0, 4);
  network.features[68] = flag(stream.isPerceptual);
  for (let k = 0, sum = 0; k < 8; k++) {
    network.features[58] = 8 * k;
    network.predict();
    sum += network.number(137);
    knots.push(clip(sum, -63, 63));
  }
  return matrix.map(
    (_, band) => (knots[band >> 4] * (16 - (band & 15)) + knots[(band >> 4) + 1] * (band & 15) + 8) >> 4,
  );
}

/** A block of which nothing is read yet. Outside blocks stay so. */
export function emptyBlock({ top, left, height, width }) {
  return {
    top,
    left,
    height,
    width,
    mode: 0,
    cfl: 0,
    transform: 0,
    offset: 0,
    change: 0,
    nCoded: 0,
    sum: 0,
    levels: null,
  };
}

function describeMode(f, at, mode) {
  f[at] = 16 * Math.min(mode, 2);
  for (let k = 0; k < 2; k++) f[at + 1 + k] = mode < 2 ? 0 : 4 * (Math.abs(((mode - 2 + 4 * k) % 16) - 8) - 4);
}

function describeNeighbour(f, at, { mode, cfl, nCoded, sum, height, width }) {
  describeMode(f, at, mode);
  f[at + 3] = S(2 * cfl);
  f[at + 4] = L(floorDivide(1024 * nCoded, height * width)) >> 1;
  f[at + 5] = L(floorDivide(1024 * sum, height * width)) >> 1;
}

function readMode(network) {
  if (!network.decision(44)) return 0;
  if (!network.decision(45)) return 1;
  let node = 1;
  while (node < 16) node = 2 * node + network.decision(45 + node);
  return node - 14;
}

function readTransform(network, mode) {
  const output = 125 + 3 * (Math.min(mode, 2) + (mode >= 10));
  const low = network.decision(output);
  return low + 2 * network.decision(output + 1 + low);
}

/** Predict a block's QP offset from its neighbours' and its region's. */
function predictOffset(f, [upper, leftward, colocated], regional) {
  const above = (upper ?? leftward)?.offset ?? regional;
  const left = (leftward ?? upper)?.offset ?? regional;
  const prediction = (above + left + (regional > above)) >> 1;
  f[62] = 4 * prediction;
  f[64] = 4 * (above - prediction);
  f[65] = 4 * (left - prediction);
  f[66] = 4 * (regional - prediction);
  f[67] = 4 * (colocated?.change ?? 0);
  return prediction;
}

/** Read a block's mode, `cfl`, transform and QP offset. Its neighbours are above, left and co-located, or null. */
export function readBlockHeader(network, stream, outlines, block, neighbours, regionalOffset) {
  const f = network.features.fill(0, 6);
  const isChroma = neighbours[2] !== null;
  f[4] = L(block.height - 1);
  f[5] = L(block.width - 1);
  for (let k = 0; k < 3; k++) if (neighbours[k]) describeNeighbour(f, 7 + 6 * k, neighbours[k]);
  outlines.describe(f, 25, block.top, block.left, block.height, block.width);
  f[68] = flag(stream.isPerceptual);
  const prediction = stream.isAdaptive ? predictOffset(f, neighbours, regionalOffset) : 0;
  network.predict();

  block.mode = readMode(network);
  if (isChroma) block.cfl = clip(network.number(62), -8, 8);
  else if (stream.version > 1) block.transform = readTransform(network, block.mode);
  if (stream.isAdaptive) block.change = clipOffset(network.number(105));
  block.offset = clipOffset(prediction + block.change);

  f[6] = L(block.cfl);
  describeMode(f, 27, block.mode);
  f[60] = flag(block.transform & 1);
  f[61] = flag(block.transform & 2);
  f[62] = 4 * block.offset;
  f[63] = 4 * block.change;
}
