// lossy.md, "Levels": the quantised coefficients of one block.

import { clip, L, S, sign } from "../notation.js";

/** The state of trellis-coded quantisation after an even index, and after an odd one. */
const NEXT_STATE = [
  [0, 5, 1, 4, 2, 7, 3, 6],
  [2, 7, 3, 6, 0, 5, 1, 4],
];

const STRIDE = 67; // of the current block's levels, which have two zeros above and left, and one below and right
const q = new Int32Array(STRIDE * STRIDE);
const [rowSums, columnSums] = [new Int32Array(64), new Int32Array(64)];
const scans = new Map();
const abs = Math.abs;

/** The positions of a block in the order of the scan, each as 64u + v, and their bands. */
function scanOf(height, width) {
  if (!scans.has(128 * height + width)) {
    const keys = new Int32Array(height * width).map((_, k) => {
      const [u, v] = [Math.floor(k / width), k % width];
      return ((u * width + v * height) << 12) | (u << 6) | v;
    });
    const positions = keys.sort().map((key) => key & 4095);
    const bands = positions.map((position) => {
      const n = (((2 * (position >> 6) + 1) * 64) / height) ** 2 + (((2 * (position & 63) + 1) * 64) / width) ** 2;
      return Math.floor(8 * Math.log2(n) + 1e-9) - 8; // only a power of two comes this near a whole number
    });
    scans.set(128 * height + width, { positions, bands });
  }
  return scans.get(128 * height + width);
}

function describeSurroundings(f, k) {
  const [north, west, northWest] = [q[k - STRIDE], q[k - 1], q[k - STRIDE - 1]];
  const far = k - 2 * STRIDE;
  f[39] = L(2 * north);
  f[40] = L(2 * west);
  f[41] = L(2 * northWest);
  f[42] = L(2 * q[far]);
  f[43] = L(2 * q[k - 2]);
  f[44] = L(abs(q[far - 1]) + abs(q[k - STRIDE - 2]) + abs(q[far - 2]));
  f[45] = L(abs(q[k - STRIDE + 1]) + abs(q[far + 1]) + abs(q[k + STRIDE - 1]) + abs(q[k + STRIDE - 2]));
  f[48] = 16 * sign(north);
  f[49] = 16 * sign(west);
  f[50] = 16 * sign(q[far]);
  f[51] = 16 * sign(q[k - 2]);
  f[52] = 16 * sign(north) * sign(west) * sign(northWest);
}

/** The summed magnitudes of another block's 2 × 2 levels at a frequency that is given in 64ths. */
function energyNear({ levels, height, width }, down, across) {
  const k = Math.min((down * height) >> 6, height - 2) * width + Math.min((across * width) >> 6, width - 2);
  return abs(levels[k]) + abs(levels[k + 1]) + abs(levels[k + width]) + abs(levels[k + width + 1]);
}

/**
 * Read a block's levels. It gets `nCoded`, and for later blocks `levels` and their `sum`, both of clipped magnitudes.
 * `found(u, v, level, qpChange)` hears of each that is not 0.
 */
export function readLevels(network, block, neighbours, matrix, hasTrellis, found) {
  const { height, width } = block;
  const { positions, bands } = scanOf(height, width);
  const f = network.features;
  const twin = neighbours[2]?.height === height && neighbours[2].width === width ? neighbours[2].levels : null;
  for (let u = 0; u < height + 3; u++) q.fill(0, u * STRIDE, u * STRIDE + width + 3);
  rowSums.fill(0);
  columnSums.fill(0);
  let [state, nNonzero, zeroRun, lastU, lastV, correlation, activity, wasSparse] = [0, 0, 0, 0, 0, 0, 0, false];
  for (let i = 0; i < positions.length; i++) {
    const u = positions[i] >> 6;
    const v = positions[i] & 63;
    const k = (u + 2) * STRIDE + v + 2;
    const colocated = twin ? twin[u * width + v] : 0;
    const isSparse = u > 0 && v > 0 && (colocated | q[k - STRIDE] | q[k - 1] | q[k - STRIDE - 1]) === 0;
    if (!(isSparse && wasSparse && zeroRun % 4)) {
      const down = (64 * u) / height;
      const across = (64 * v) / width;
      f[30] = 16;
      f[31] = L(u);
      f[32] = L(v);
      f[33] = L(i) >> 1;
      f[34] = L(down + across);
      f[35] = L(nNonzero);
      f[36] = L(zeroRun);
      f[37] = S(lastU - u);
      f[38] = S(lastV - v);
      describeSurroundings(f, k);
      f[46] = L(rowSums[u]);
      f[47] = L(columnSums[v]);
      for (let n = 0; n < 3; n++) f[53 + n] = neighbours[n]?.levels ? L(energyNear(neighbours[n], down, across)) : 0;
      f[56] = S(colocated * clip(correlation, -3, 3));
      f[57] = L(2 * colocated);
      f[58] = matrix[bands[i]];
      f[59] = L(activity >> 3);
      network.predict();
    }
    wasSparse = isSparse;
    if (i === 0) {
      if (!network.decision(43)) return;
      block.levels = new Int8Array(height * width);
    }

    const isOdd = state & 1;
    const index = network.number(isOdd ? 82 : i > 0 ? 20 : 0);
    const level = hasTrellis ? 2 * index - isOdd * sign(index) : index;
    const magnitude = Math.min(abs(level), 255);
    if (hasTrellis) state = NEXT_STATE[index & 1][state];
    activity += 16 * magnitude - ((activity + 7) >> 3);
    block.nCoded++;
    zeroRun = level ? 0 : zeroRun + 1;
    if (level === 0) continue;

    q[k] = level;
    block.levels[u * width + v] = clip(level, -127, 127);
    block.sum += Math.min(magnitude, 127);
    rowSums[u] += magnitude;
    columnSums[v] += magnitude;
    correlation += sign(level) * sign(colocated);
    nNonzero++;
    lastU = Math.max(lastU, u);
    lastV = Math.max(lastV, v);
    found(u, v, level, matrix[bands[i]]);
    if (network.decision((isOdd ? 101 : 39) + Math.min(abs(index), 3))) return;
  }
}
