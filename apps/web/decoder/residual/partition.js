// lossy.md, "Residual" and "Block partition".

import { Network } from "../entropy/network.js";
import { bitLength, clip, flag, floorDivide, L, qpFeature } from "../notation.js";

const [UPPER, LEFT, LOWER, RIGHT, WHOLE] = [0, 1, 2, 3, 4];

/** The superblocks' size, and the number of 4 × 4 units that they cover. */
function layOut({ height, width }) {
  const [tall, wide] = [height, width].map((side) => clip(1 << bitLength(side - 1), 4, 64));
  return {
    tall,
    wide,
    unitsDown: (Math.ceil(height / tall) * tall) / 4,
    unitsAcross: (Math.ceil(width / wide) * wide) / 4,
  };
}

/** How much outline any rectangle holds, from summed-area tables of side-by-side and of stacked pairs. */
export class OutlineCounts {
  constructor(stream, regions) {
    const { unitsDown, unitsAcross } = layOut(stream);
    const stride = unitsAcross + 1;
    this.stride = stride;
    this.hasOutlines = regions.count > 1;
    this.tables = [0, 1].map(() => new Int32Array((unitsDown + 1) * stride));
    regions.after.forEach((cell, crack) => {
      const [y, x] = [floorDivide(cell, regions.width) * stream.cell, (cell % regions.width) * stream.cell];
      this.tables[regions.isStacked[crack]][((y >> 2) + 1) * stride + (x >> 2) + 1] += stream.cell;
    });
    for (const sums of this.tables) {
      for (let row = stride; row < sums.length; row += stride) {
        for (let k = row + 1; k < row + stride; k++) sums[k] += sums[k - 1] + sums[k - stride] - sums[k - stride - 1];
      }
    }
  }

  /** Set two features from `at` on. */
  describe(features, at, top, left, height, width) {
    const [above, below] = [(top >> 2) * this.stride, ((top + height + 3) >> 2) * this.stride];
    const [start, end] = [left >> 2, (left + width + 3) >> 2];
    for (let k = 0; k < 2; k++) {
      const sums = this.tables[k];
      features[at + k] = L(sums[below + end] - sums[below + start] - sums[above + end] + sums[above + start]) >> 1;
    }
  }
}

/** The blocks of a plane, in the order of the stream. Chroma's partition is read given luma's. */
export class Partition {
  blocks = [];

  constructor(stream, outlines, luma = null) {
    const { tall, wide, unitsDown, unitsAcross } = layOut(stream);
    Object.assign(this, { stream, outlines, luma, unitsAcross });
    this.indices = new Int32Array(unitsDown * unitsAcross);
    this.network = new Network(stream.priors, "cuts", stream.coder);
    this.network.features.set([flag(luma), flag(outlines.hasOutlines), qpFeature(stream.residualQp)]);
    this.network.features[33] = flag(stream.isPerceptual);
    for (let top = 0; top < stream.height; top += tall) {
      for (let left = 0; left < stream.width; left += wide) this.#read(top, left, tall, wide, WHOLE);
    }
  }

  /** The index of the block at a pixel, or −1 above and left of the picture. */
  indexAt(y, x) {
    return y < 0 || x < 0 ? -1 : this.indices[(y >> 2) * this.unitsAcross + (x >> 2)];
  }

  #read(top, left, height, width, half) {
    const isOutside = top >= this.stream.height || left >= this.stream.width;
    if (isOutside || height * width === 16 || !this.#isSplit(top, left, height, width, half)) {
      for (let row = top >> 2; row < (top + height) >> 2; row++) {
        const start = row * this.unitsAcross + (left >> 2);
        this.indices.fill(this.blocks.length, start, start + (width >> 2));
      }
      this.blocks.push({ top, left, height, width, isOutside });
    } else if (height === 4 || (width > 4 && this.network.decision(1))) {
      this.#read(top, left, height, width >> 1, LEFT);
      this.#read(top, left + (width >> 1), height, width >> 1, RIGHT);
    } else {
      this.#read(top, left, height >> 1, width, UPPER);
      this.#read(top + (height >> 1), left, height >> 1, width, LOWER);
    }
  }

  #isSplit(top, left, height, width, half) {
    const f = this.network.features;
    const [bottom, right] = [top + height - 1, left + width - 1];
    const compare = (at, partition, y, x) => {
      const other = y < 0 || x < 0 ? null : partition.blocks[partition.indexAt(y, x)];
      f[at] = other ? L(other.height - 1) - f[3] + 4 : 0;
      f[at + 1] = other ? L(other.width - 1) - f[4] + 4 : 0;
    };
    f[3] = L(height - 1);
    f[4] = L(width - 1);
    compare(9, this, top, left - 1);
    compare(11, this, bottom, left - 1);
    compare(13, this, top - 1, left);
    compare(15, this, top - 1, right);
    for (let k = 0; k < 4; k++) {
      const [down, across] = [k & 1, k >> 1];
      f[5 + k] = flag(half === k);
      if (this.luma) compare(17 + 2 * k, this.luma, down ? bottom : top, across ? right : left);
      const [h, w] = [height >> 1, width >> 1];
      this.outlines.describe(f, 25 + 2 * k, top + down * h, left + across * w, h, w);
    }
    this.network.predict();
    return this.network.decision(0);
  }
}
