// lossy.md, "Restoration": correcting the planes with the network, one window at a time to bound the memory.

import { clip, step } from "../notation.js";
import { loadWeights } from "../weights.js";
import { Inputs } from "./inputs.js";
import { RestorationNetwork } from "./network.js";

const f32 = Math.fround;
const WINDOW = 384; // squares of 2 × 2 pixels
const MARGIN = 16; // squares; the network sees less far than this, so the windows leave no trace
const networks = new Map();

/** The network that a stream needs, or null. */
export async function loadRestoration({ version, isPerceptual, lumaStrength, chromaStrength }) {
  if (lumaStrength === 0 && chromaStrength === 0) return null;
  const name = version === 1 ? "restoration-1" : `restoration-2-${isPerceptual ? "looks" : "psnr"}`;
  const weights = await loadWeights(name);
  if (!networks.has(name)) networks.set(name, new RestorationNetwork(weights));
  return networks.get(name);
}

/** Along a side of n squares: each window's own squares `from` and `to`, and those that it reads, `start` and `end`. */
function windows(n) {
  const padded = 4 * Math.ceil(n / 4);
  return Array.from({ length: Math.ceil(n / WINDOW) }, (_, k) => {
    const [from, to] = [k * WINDOW, (k + 1) * WINDOW];
    return { n, from, to: Math.min(to, n), start: Math.max(from - MARGIN, 0), end: Math.min(to + MARGIN, padded) };
  });
}

export function restore(network, stream, planes, regions, residual) {
  const scale = residual
    ? (stream.version === 1 ? 4 : 5) * Math.sqrt(step(stream.residualQp))
    : 3 * Math.sqrt(step(stream.regionQp));
  const unit = stream.version === 1 ? 32 : 32768; // the output that stands for `scale` at a strength of 1
  const gains = [stream.lumaStrength, stream.chromaStrength / 2].map((strength) => f32(f32(scale) * strength) / unit);
  const inputs = new Inputs(stream, planes, regions, residual, f32(1 / scale));
  const restored = planes.map((plane) => plane.slice());
  for (const rows of windows(Math.ceil(stream.height / 2))) {
    for (const columns of windows(Math.ceil(stream.width / 2))) {
      const { values, tensor } = network.run(rows.end - rows.start, columns.end - columns.start, (values, tensor) =>
        fillWindow(values, tensor, inputs, rows, columns),
      );
      restored.forEach((plane, index) => {
        for (let y = 2 * rows.from; y < Math.min(2 * rows.to, stream.height); y++) {
          const square = tensor.at((y >> 1) - rows.start, -columns.start) / values.BYTES_PER_ELEMENT;
          const first = square + (index ? 3 + index : 2 * (y & 1));
          const row = plane.subarray(y * stream.width, (y + 1) * stream.width);
          correctRow(row, columns, f32(gains[index ? 1 : 0]), values, first, tensor.channels, index ? 0 : 1);
        }
      });
    }
  }
  return restored;
}

function fillWindow(values, tensor, inputs, rows, columns) {
  for (let row = -1; row <= tensor.height; row++) {
    const y = 2 * clip(rows.start + row, 0, rows.n - 1);
    let at = (tensor.at(row, -1) / values.BYTES_PER_ELEMENT) | 0;
    for (let column = -1; column <= tensor.width; column++, at += tensor.channels) {
      inputs.write(values, at, y, 2 * clip(columns.start + column, 0, columns.n - 1));
    }
  }
}

/** Luma has an output for each of a square's two columns, and so a `parity` of 1. Chroma has one for both. */
function correctRow(row, columns, gain, outputs, first, channels, parity) {
  for (let x = 2 * columns.from, end = Math.min(2 * columns.to, row.length); x < end; x++) {
    row[x] += f32(gain * outputs[first + (x >> 1) * channels + (x & parity)]);
  }
}
