// lossy.md, "Pixels": the inverse DCT-II and DST-VII, in float32.

import { addScaled } from "../resampling.js";

const bases = new Map();

/** The basis functions along a side of n, one in each row. */
function basisOf(n, isSine) {
  const key = isSine ? -n : n;
  if (!bases.has(key)) {
    const value = isSine
      ? (k, i) => Math.sin((Math.PI * (2 * k + 1) * (i + 1)) / (2 * n + 1)) * Math.sqrt(4 / (2 * n + 1))
      : (k, i) => Math.cos((Math.PI * k * (i + 0.5)) / n) * Math.sqrt((k > 0 ? 2 : 1) / n);
    const rounded = (_, index) => Math.round(value(Math.floor(index / n), index % n) * 2 ** 30) / 2 ** 30;
    bases.set(key, new Float32Array(n * n).map(rounded));
  }
  return bases.get(key);
}

/** Gathers one block's coefficients. Most are 0, and take no time. */
export class InverseTransform {
  #rows = new Float32Array(64 * 64); // each row of coefficients, transformed
  #isUsed = new Uint8Array(64);
  pixels = new Float32Array(64 * 64);

  /** A row's coefficients must come by rising frequency, as they do in the scan. */
  add({ width, transform }, u, v, coefficient) {
    if (!this.#isUsed[u]) this.#rows.fill(0, u * width, (u + 1) * width);
    this.#isUsed[u] = 1;
    addScaled(this.#rows, u * width, coefficient, basisOf(width, transform & 2), v * width, width);
  }

  /** Transform the columns into `pixels`, and be ready for another block. */
  finish({ height, width, transform }) {
    const basis = basisOf(height, transform & 1);
    this.pixels.fill(0, 0, height * width);
    for (let u = 0; u < height; u++) {
      if (!this.#isUsed[u]) continue;
      this.#isUsed[u] = 0;
      for (let y = 0; y < height; y++)
        addScaled(this.pixels, y * width, basis[u * height + y], this.#rows, u * width, width);
    }
  }
}
