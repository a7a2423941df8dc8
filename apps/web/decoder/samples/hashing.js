// samples.md, "Hashes": the tables that remember where contexts were seen. Hashes are kept as signed 32 bits.

import { Network } from "../entropy/network.js";
import { bitLength, clip, flag, L } from "../notation.js";

export const mix = (a, b) => Math.imul(a + b, 0x2f0b4c47);
export const mix3 = (a, b, c) => mix(mix(a, b), c);

/** The b of the tables' 2^b entries. */
export const tableBits = ({ height, width }) => clip(bitLength(height * width) + 1, 12, 21);

/** Add 1 to one of a pair of counts. */
function countUp(counts, index) {
  if (++counts[index] < 255) return;
  counts[index] >>= 1;
  counts[index ^ 1] >>= 1;
}

/** A slot is known by an even index. Its first position and count are there, and its second ones follow. */
export class Slots {
  constructor(bits) {
    this.shift = 32 - bits;
    this.hashes = new Int32Array(1 << bits);
    this.positions = new Int32Array(2 << bits);
    this.counts = new Uint8Array(2 << bits);
  }

  find(hash) {
    const entry = hash >>> this.shift;
    if (this.hashes[entry] !== hash) {
      this.hashes[entry] = hash;
      this.counts[2 * entry] = 0;
      this.counts[2 * entry + 1] = 0;
    }
    return 2 * entry;
  }

  update(slot, p, hasFirst, hasSecond) {
    const { positions, counts } = this;
    if (!hasFirst || counts[slot] === 0) {
      const kept = hasSecond ? counts[slot + 1] : 0;
      positions[slot + 1] = positions[slot];
      counts[slot + 1] = counts[slot];
      counts[slot] = kept;
    }
    positions[slot] = p;
    countUp(counts, slot);
  }
}

/** The network `copies` with its counters, which runs and candidates share. */
export class CopyModel {
  contexts = new Int32Array(4);

  constructor(weights, coder, canvas) {
    this.network = new Network(weights, "copies", coder);
    this.features = this.network.features;
    this.features.set([L(canvas.maxError), L(canvas.peak) >> 1, flag(canvas.channels > 1)]);
    this.shift = 32 - tableBits(canvas);
    this.counters = new Uint8Array(2 << tableBits(canvas));
  }

  /** Predict and decide, once the `contexts` and the features from 12 on are set. */
  decide(output, isRun) {
    const { contexts, counters, features } = this;
    features[3] = flag(isRun);
    for (let k = 0; k < 4; k++) {
      const counter = 2 * (mix(contexts[k] ^ (contexts[k] >>> 15), k + 1) >>> this.shift);
      features[4 + 2 * k] = L(counters[counter]);
      features[5 + 2 * k] = L(counters[counter + 1]);
      contexts[k] = counter;
    }
    this.network.predict();
    const bit = this.network.decision(output);
    for (let k = 0; k < 4; k++) countUp(counters, contexts[k] + bit);
    return bit;
  }
}
