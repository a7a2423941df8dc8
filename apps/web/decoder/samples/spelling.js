// samples.md, "The cache of colours" and "The sample": a pixel that repeats no other, channel by channel.

import { Network } from "../entropy/network.js";
import { bitLength, flag, floorDivide, L } from "../notation.js";
import { SKIPPED } from "./canvas.js";
import { mix, tableBits } from "./hashing.js";
import { Predictor } from "./predictor.js";

const NONE = -1;

export class Speller {
  #prefix = 0; // the hash of the pixel's samples so far
  #isLastChannel = false;
  #seenStart = 0; // the entry of the value 0 in `lastSeen`
  #expected = new Float64Array(2);

  constructor(weights, coder, canvas, slots, rejected) {
    Object.assign(this, { canvas, slots, rejected });
    this.network = new Network(weights, "samples", coder);
    this.network.features.set([L(canvas.peak) >> 1, flag(canvas.hasCandidates)], 36);
    this.predictor = new Predictor(canvas, this.network, true);
    this.lastSeen = new Int32Array(1 << tableBits(canvas));
    this.means = new Float64Array(canvas.channels);
  }

  read(p) {
    const { canvas, predictor, slots, means } = this;
    const { samples, channels } = canvas;
    this.#prefix = 0;
    for (let c = 0; c < channels; c++) {
      const context = mix(this.#prefix, -1 - c);
      const slot = c > 0 && canvas.hasCandidates ? slots.find(context) : NONE;
      this.#isLastChannel = c === channels - 1;
      this.#seenStart = context >>> slots.shift;
      predictor.predict(p * channels + c, c);
      this.#describeErrors(p * channels + c, c);
      this.#describeCache(p, c, slot);
      const sample = this.#readSample(43 * Math.min(c, 2));

      predictor.store(sample, c);
      means[c] += Math.abs(sample - predictor.prediction) - floorDivide(means[c], 32);
      this.lastSeen[this.#seenEntry(sample)] = p;
      if (slot !== NONE) {
        const first = samples[slots.positions[slot] * channels + c];
        slots.update(slot, p, first === sample, samples[slots.positions[slot + 1] * channels + c] === sample);
      }
      this.#prefix = mix(this.#prefix, sample);
    }
    canvas.keys[p] = this.#prefix;
  }

  #describeErrors(index, c) {
    const { samples, peak } = this.canvas;
    const { predictor } = this;
    const { prediction, offsets, hasBlend } = predictor;
    const f = this.network.features;
    f[38] = hasBlend ? predictor.F(predictor.blend - prediction) : 0;
    f[39] = hasBlend ? predictor.M(predictor.blendError) : 0;
    f[40] = Math.min(8 * predictor.shift, 64);
    f[41] = Math.min(predictor.M(prediction), 48);
    f[42] = Math.min(predictor.M(peak - prediction), 48);
    f[43] = predictor.F(samples[index + offsets[7]] - prediction);
    f[44] = predictor.F(samples[index + offsets[9]] - prediction);
    f[45] = predictor.M(predictor.summedErrors(index, 6));
    f[46] = predictor.M(floorDivide(this.means[c], 4));
    f[47] = c > 0 ? predictor.M(predictor.summedErrors(index - 1, 0)) : 0;
    f[48] = c > 0 ? predictor.F(predictor.error(index - 1 + offsets[0])) : 0;
    f[49] = c > 0 ? predictor.F(predictor.error(index - 1 + offsets[1])) : 0;
    f[50] = c > 1 ? predictor.F(predictor.error(index - 2)) : 0;
  }

  #describeCache(p, c, slot) {
    const { samples, outcomes, channels, stride } = this.canvas;
    const { predictor, rejected, slots } = this;
    const { prediction } = predictor;
    const f = this.network.features;
    f[51] = flag(outcomes[p - 1] === SKIPPED || outcomes[p - stride] === SKIPPED);
    f[52] = L(rejected.count);
    f[53] = rejected.count ? predictor.F(samples[rejected.firstPosition * channels + c] - prediction) : 0;
    for (let k = 0; k < 2; k++) {
      const count = slot === NONE ? 0 : slots.counts[slot + k];
      const value = count > (rejected.count ? 0 : 2) ? samples[slots.positions[slot + k] * channels + c] : NONE;
      const isExpected = value !== NONE && !this.#isRejected(value);
      this.#expected[k] = isExpected ? value : NONE;
      f[54 + 2 * k] = isExpected ? predictor.F(value - prediction) : 0;
      f[55 + 2 * k] = isExpected ? 16 + L(count) : 0;
    }
    for (let k = -4; k <= 4; k++) f[62 + k] = predictor.shift ? 0 : this.#recency(p, prediction + k * predictor.step);
  }

  #isRejected(value) {
    return this.#isLastChannel && this.rejected.has(mix(this.#prefix, value));
  }

  #seenEntry(value) {
    return (this.#seenStart + value) & (this.lastSeen.length - 1);
  }

  #recency(p, value) {
    const isExpected = value === this.#expected[0] || value === this.#expected[1];
    if (value < 0 || value > this.canvas.peak || isExpected || this.#isRejected(value)) return -16;
    const seen = this.lastSeen[this.#seenEntry(value)];
    return seen === 0 ? 0 : 36 - 2 * bitLength(Math.min((p - seen) >> 9, 1023));
  }

  #readSample(output) {
    const { network, predictor } = this;
    network.predict();
    for (let k = 0; k < 2; k++)
      if (this.#expected[k] !== NONE && network.decision(output + k)) return this.#expected[k];
    if (!network.decision(output + 2)) return predictor.readSample(0);
    const isNegative = network.decision(output + 3);
    let count = network.count(output + (isNegative ? 23 : 3));
    if (count === 2 ** 29) count += network.coder.bypass(32);
    const magnitude = 1 + Math.min(count, floorDivide(this.canvas.peak, predictor.unit));
    return predictor.readSample(isNegative ? -magnitude : magnitude);
  }
}
