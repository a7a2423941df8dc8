// Making planes larger, in float32: lossy.md's "Upsampling", and format.md's "enlarge".
//
// A filter is a function from an output's index to `[first, weights]`: the inputs from `first` on have those weights.

import { clip, floorDivide } from "./notation.js";

const f32 = Math.fround;

/** The Mitchell–Netravali cubic, for a whole `factor`. */
export function mitchell(factor, B) {
  const C = (1 - B) / 2;
  const cubic = (d) => {
    if (d < 1) return (((12 - 9 * B - 6 * C) * d + (12 * B + 6 * C - 18)) * d * d + (6 - 2 * B)) / 6;
    if (d < 2) return ((((-B - 6 * C) * d + (6 * B + 30 * C)) * d + (-12 * B - 48 * C)) * d + (8 * B + 24 * C)) / 6;
    return 0;
  };
  return (i) => {
    const phase = ((i % factor) + 0.5) / factor - 0.5;
    return [floorDivide(i, factor) - 2, [-2, -1, 0, 1, 2].map((k) => cubic(Math.abs(k - phase)))];
  };
}

export const SPLINE_36 = {
  first: -2,
  divisor: 209,
  cubics: [
    [19, -45, 26, 0],
    [-114, 270, -156, 0],
    [247, -453, -3, 209],
    [-247, 288, 168, 0],
    [114, -72, -42, 0],
    [-19, 12, 7, 0],
  ],
};

export const B_SPLINE = {
  first: -1,
  divisor: 6,
  cubics: [
    [-1, 3, -3, 1],
    [3, -6, 0, 4],
    [-3, 3, 3, 1],
    [1, 0, 0, 0],
  ],
};

/** One of the two splines, from m values to n. */
export function spline({ first, divisor, cubics }, m, n) {
  return (i) => {
    const p = (2 * i + 1) * m - n;
    const k = floorDivide(p, 2 * n);
    const t = (p - k * 2 * n) / (2 * n);
    return [k + first, cubics.map(([a, b, c, d]) => (((a * t + b) * t + c) * t + d) / divisor)];
  };
}

/** For each of n outputs in turn, the indices among m inputs and the weights of its taps. */
function tabulate(filter, m, n) {
  const nTaps = filter(0)[1].length;
  const [sources, weights] = [new Int32Array(n * nTaps), new Float32Array(n * nTaps)];
  for (let i = 0; i < n; i++) {
    const [first, taps] = filter(i);
    weights.set(taps, i * nTaps);
    for (let k = 0; k < nTaps; k++) sources[i * nTaps + k] = clip(first + k, 0, m - 1);
  }
  return { nTaps, sources, weights };
}

function filterRow(input, output, { nTaps, sources, weights }) {
  for (let i = 0, tap = 0; i < output.length; i++) {
    let sum = 0;
    for (let k = 0; k < nTaps; k++, tap++) sum = f32(sum + f32(weights[tap] * input[sources[tap]]));
    output[i] = sum;
  }
}

/** `output[at + i] += weight · input[from + i]` for n values, in float32. */
export function addScaled(output, at, weight, input, from, n) {
  const factor = f32(weight);
  for (let i = 0; i < n; i++) output[at + i] += f32(factor * input[from + i]);
}

/** Resample planes from one `{ height, width }` to another: within each row, and then within each column. */
export function resample(planes, from, to, verticalFilter, horizontalFilter = verticalFilter) {
  const across = tabulate(horizontalFilter, from.width, to.width);
  const { nTaps, sources, weights } = tabulate(verticalFilter, from.height, to.height);
  const rowOf = (values, row, width) => values.subarray(row * width, (row + 1) * width);
  const wide = new Float32Array(from.height * to.width);
  return planes.map((plane) => {
    for (let row = 0; row < from.height; row++) {
      filterRow(rowOf(plane, row, from.width), rowOf(wide, row, to.width), across);
    }
    const result = new Float32Array(to.height * to.width);
    for (let tap = 0; tap < weights.length; tap++) {
      addScaled(result, floorDivide(tap, nTaps) * to.width, weights[tap], wide, sources[tap] * to.width, to.width);
    }
    return result;
  });
}
