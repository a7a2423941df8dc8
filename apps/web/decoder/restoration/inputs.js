// lossy.md, "Restoration": the network's twelve inputs for each 2 × 2 square of pixels.

import { bitLength, clip, floorDivide } from "../notation.js";

const f32 = Math.fround;

export class Inputs {
  constructor(stream, planes, regions, residual, gain) {
    Object.assign(this, { stream, planes, residual, gain });
    this.across = Math.ceil(stream.width / 2);
    this.outlines = countOutlines(stream, regions, this.across);
  }

  /** Write the inputs of the square whose top left pixel is (y, x). */
  write(values, at, y, x) {
    const { stream, planes, residual } = this;
    const gain = f32(this.gain);
    const first = y * stream.width + x;
    const right = x + 1 < stream.width ? 1 : 0;
    const down = y + 1 < stream.height ? stream.width : 0;
    const luma = planes[0];
    this.#put(values, at, f32(gain * luma[first]));
    this.#put(values, at + 1, f32(gain * luma[first + right]));
    this.#put(values, at + 2, f32(gain * luma[first + down]));
    this.#put(values, at + 3, f32(gain * luma[first + down + right]));
    for (let plane = 1; plane < planes.length; plane++) {
      this.#put(values, at + 3 + plane, f32((gain / 2) * sumOfSquare(planes[plane], first, right, down)));
    }
    this.#put(values, at + 7, this.outlines[(y >> 1) * this.across + (x >> 1)] / 2);
    if (!residual) return;

    const block = residual.blockAt(0, y, x);
    const k = bitLength(1 + block.nCoded) - 1;
    const logCoded = stream.version > 1 ? k + (1 + block.nCoded) / (1 << k) - 1 : Math.log2(1 + block.nCoded);
    this.#put(values, at + 6, f32((gain / 2) * sumOfSquare(residual.planes[0], first, right, down)));
    this.#put(values, at + 8, (y > 0 && y === block.top) + (x > 0 && x === block.left));
    this.#put(values, at + 9, (13 - bitLength(block.height * block.width)) / 4);
    this.#put(values, at + 10, logCoded / 4);
    this.#put(values, at + 11, block.offset / 4);
  }

  #put(values, at, value) {
    values[at] = this.stream.version > 1 ? Math.floor(clip(f32(256 * value + 0.5), -32767, 32767)) : value;
  }
}

function sumOfSquare(plane, first, right, down) {
  return f32(f32(f32(plane[first] + plane[first + right]) + plane[first + down]) + plane[first + down + right]);
}

/** For each square, how many of its pixels have a crack above them, plus how many have one on their left. */
function countOutlines({ height, cell }, regions, across) {
  const down = Math.ceil(height / 2);
  const counts = new Uint8Array(down * across);
  regions.after.forEach((after, crack) => {
    const [top, left] = [floorDivide(after, regions.width) * cell, (after % regions.width) * cell];
    for (let k = 0; k < cell; k++) {
      const row = (regions.isStacked[crack] ? top : top + k) >> 1;
      const column = (regions.isStacked[crack] ? left + k : left) >> 1;
      if (row < down && column < across) counts[row * across + column]++;
    }
  });
  return counts;
}
