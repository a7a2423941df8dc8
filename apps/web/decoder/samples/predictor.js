// samples.md, "Prediction": an adaptive linear filter, the median and a blend compete to predict each sample.

import { bitLength, clip, flag, floorDivide, L, S } from "../notation.js";

const N_TAPS = 20;
const MAX_ERROR = 2 ** 30;
const [FILTER, MEDIAN, BLEND, CHOSEN] = [0, 1, 2, 3]; // a sample's four errors
const POWERS = Float64Array.from({ length: 40 }, (_, k) => 2 ** k);
const abs = Math.abs;

const median = (W, N, NW) => clip(W + N - NW, Math.min(W, N), Math.max(W, N));

export class Predictor {
  // Of the latest sample:
  prediction = 0;
  shift = 0;
  unit = 1;
  hasBlend = false;
  blend = 0;
  blendError = 0;
  #index = 0;
  #reference = 0;
  #filtered = 0;
  #median = 0;
  #total = 0;
  #z = 0;
  #taps = new Float64Array(N_TAPS);
  #errorsStart = 0; // the index of the sample whose errors come first

  constructor(canvas, network, mayBlend) {
    const { channels, template, stride } = canvas;
    this.canvas = canvas;
    this.network = network;
    this.mayBlend = mayBlend && canvas.peak < 2 ** 14;
    this.step = 2 * canvas.maxError + 1;
    this.offsets = template.map((offset) => offset * channels);
    this.errors = new Int32Array(4 * 3 * stride * channels); // only the last three rows are ever read
    this.weights = new Float64Array(N_TAPS * channels);
    for (let c = 0; c < channels; c++) {
      const previous = N_TAPS * c + (c === 1 ? 10 : 15);
      this.weights[N_TAPS * c + 2] = -(2 ** 15);
      if (c > 0) [this.weights[previous], this.weights[previous + 3]] = [2 ** 16, 2 ** 15];
    }
    network.features[0] = L(canvas.maxError);
  }

  beginRow(row) {
    const { canvas, errors } = this;
    canvas.pad(row);
    errors.copyWithin(0, errors.length / 3).fill(0, (2 * errors.length) / 3);
    this.#errorsStart = (canvas.rowStart(row - 2) - 4) * canvas.channels;
  }

  /** The chosen error of the sample at an index. */
  error(index) {
    return this.errors[4 * (index - this.#errorsStart) + CHOSEN];
  }

  /** The summed magnitudes of one kind of error, at six offsets of the template from an index. */
  summedErrors(index, first, kind = CHOSEN) {
    const start = index - this.#errorsStart;
    let sum = 0;
    for (let k = first; k < first + 6; k++) sum += abs(this.errors[4 * (start + this.offsets[k]) + kind]);
    return sum;
  }

  F(n) {
    return S(this.unit === 1 ? n : floorDivide(2 * n + this.unit, 2 * this.unit));
  }

  M(n) {
    return L(this.unit === 1 ? n : floorDivide(abs(n), this.unit));
  }

  /** Predict the sample at an index, which is in channel c, and set features 1 to 35. */
  predict(index, c) {
    const { samples } = this.canvas;
    const { offsets } = this;
    this.#index = index;
    this.#filter(index, c);
    this.#median = median(samples[index + offsets[0]], samples[index + offsets[1]], samples[index + offsets[2]]);
    const filterError = this.summedErrors(index, 0, FILTER);
    const medianError = this.summedErrors(index, 0, MEDIAN);
    let error = Math.min(filterError, medianError);
    this.prediction = filterError < medianError ? this.#filtered : this.#median;
    this.hasBlend = this.mayBlend && c > 0;
    if (this.hasBlend) {
      this.blend = this.#blendAt(index, Math.min(c, 2));
      this.blendError = this.summedErrors(index, 0, BLEND);
      if (4 * this.blendError <= 3 * error) {
        this.prediction = this.blend;
        error = this.blendError;
      }
    }
    for (this.shift = 0, this.unit = this.step; error >= 65 * this.unit; this.unit *= 2) this.shift++;
    this.#describe(index, c, filterError, medianError);
  }

  #referenceAt(index) {
    const { samples } = this.canvas;
    return floorDivide(samples[index + this.offsets[0]] + samples[index + this.offsets[1]], 2);
  }

  #filter(index, c) {
    const { samples, peak } = this.canvas;
    const { offsets, weights } = this;
    const taps = this.#taps;
    this.#reference = this.#referenceAt(index);
    let n = 0;
    for (; n < 10; n++) taps[n] = samples[index + offsets[n]] - this.#reference;
    for (let earlier = index - Math.min(c, 2); earlier < index; earlier++) {
      const reference = this.#referenceAt(earlier);
      taps[n++] = samples[earlier] - reference;
      for (let k = 0; k < 4; k++) taps[n++] = samples[earlier + offsets[k]] - reference;
    }
    if (peak > 65535) {
      let largest = 0;
      for (let k = 0; k < n; k++) largest = Math.max(largest, abs(taps[k]));
      this.#z = Math.max(bitLength(largest) - 16, 0);
      for (let k = 0; k < n; k++) taps[k] = floorDivide(taps[k], POWERS[this.#z]);
    }
    let total = 2 ** 15;
    for (let k = 0; k < n; k++) total += weights[N_TAPS * c + k] * taps[k];
    this.#total = total;
    this.#filtered = clip(this.#reference + floorDivide(total, POWERS[16 - this.#z]), 0, peak);
  }

  /** The pair of earlier channels lies `back` samples and one sample before the index. */
  #blendAt(index, back) {
    const { samples, peak } = this.canvas;
    const { offsets } = this;
    let anchor = 0;
    for (let k = 0, least = 0; k < 6; k++) {
      const there = index + offsets[k];
      const distance =
        abs(samples[index - back] - samples[there - back]) + abs(samples[index - 1] - samples[there - 1]);
      if (k > 0 && (2 + k) * (3 + distance) >= least) continue;
      least = (2 + k) * (3 + distance);
      anchor = there;
    }
    const m0 = samples[index - back] - samples[anchor - back];
    const m1 = samples[index - 1] - samples[anchor - 1];
    let a = 16 * (m0 + m1);
    let b = 32;
    for (let k = 0; k < 6; k++) {
      const there = index + offsets[k];
      const d0 = samples[there - back] - samples[anchor - back];
      const d1 = samples[there - 1] - samples[anchor - 1];
      const along = d0 * m0 + d1 * m1;
      const g = (along > 0 ? 4 : 1) * (k < 2 ? 3 : 1);
      a += g * along * (samples[there] - samples[anchor]);
      b += g * (d0 * d0 + d1 * d1);
    }
    return clip(samples[anchor] + floorDivide(2 * a + b, 2 * b), 0, peak);
  }

  #describe(index, c, filterError, medianError) {
    const { samples, peak, channels } = this.canvas;
    const { offsets, prediction } = this;
    const f = this.network.features;
    f[1] = this.M(filterError);
    f[2] = this.M(medianError);
    f[3] = flag(c > 0);
    f[4] = flag(filterError < medianError);
    f[5] = this.unit === 1 ? (floorDivide(this.#total, 4096) & 15) - 8 : 0;
    f[6] = this.F(this.#filtered - prediction);
    f[7] = this.F(this.#median - prediction);
    for (let k = 0; k < 6; k++) {
      f[8 + k] = this.F(samples[index + offsets[k]] - prediction);
      f[14 + k] = this.F(this.error(index + offsets[k]));
      f[20 + k] = abs(f[14 + k]);
    }
    const [west, north, northWest] = [index + offsets[0], index + offsets[1], index + offsets[2]];
    f[26] = flag(samples[west] === samples[northWest]);
    f[27] = flag(samples[north] === samples[northWest]);
    f[28] = flag(samples[north] === samples[north + channels]);
    f[29] = flag(prediction === 0);
    f[30] = flag(prediction === peak);
    f[31] = c && this.F(this.error(index - 1));
    f[32] = c && this.M(abs(this.error(index - 1)) + abs(this.error(index - Math.min(c, 2))));
    f[33] = c && this.M(this.error(index - 1 + channels));
    f[34] = c && flag(samples[index - 1] === samples[west - 1]);
    f[35] = c && flag(samples[index - 1] === samples[north - 1]);
  }

  /** The sample, given the high part of its difference from the prediction. The rest is read here. */
  readSample(high) {
    const size = POWERS[this.shift];
    const difference = high * size + this.network.coder.bypass(this.shift) - floorDivide(size, 2);
    return clip(this.prediction + this.step * difference, 0, this.canvas.peak);
  }

  /** Store the latest sample and its errors, and adapt the weights of its channel. */
  store(sample, c) {
    const { weights } = this;
    const taps = this.#taps;
    this.canvas.samples[this.#index] = sample;
    this.#setError(this.#index, FILTER, sample - this.#filtered);
    this.#setError(this.#index, MEDIAN, sample - this.#median);
    this.#setError(this.#index, CHOSEN, sample - this.prediction);
    if (this.hasBlend) this.#setError(this.#index, BLEND, sample - this.blend);

    const n = 10 + 5 * Math.min(c, 2);
    let energy = 64;
    for (let k = 0; k < n; k++) energy += taps[k] * taps[k];
    const target = clip(floorDivide(sample - this.#reference, POWERS[this.#z]), -65535, 65535);
    const change = floorDivide((65536 * target - this.#total + 2 ** 15) * 1024, energy) / 65536;
    for (let k = 0; k < n; k++) {
      weights[N_TAPS * c + k] = clip(weights[N_TAPS * c + k] + Math.floor(change * taps[k] + 0.5), -(2 ** 20), 2 ** 20);
    }
  }

  /** Give a pixel that was taken from a candidate its errors. */
  noteCopy(p) {
    const { samples, channels } = this.canvas;
    const { offsets } = this;
    for (let index = p * channels; index < (p + 1) * channels; index++) {
      const predicted = median(samples[index + offsets[0]], samples[index + offsets[1]], samples[index + offsets[2]]);
      this.#setError(index, FILTER, samples[index] - predicted);
      this.#setError(index, MEDIAN, samples[index] - predicted);
      this.#setError(index, CHOSEN, samples[index] - predicted);
    }
  }

  #setError(index, kind, error) {
    this.errors[4 * (index - this.#errorsStart) + kind] = clip(error, -MAX_ERROR, MAX_ERROR);
  }
}
