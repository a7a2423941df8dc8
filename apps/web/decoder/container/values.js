// format.md, "Scaling" and "Bits": from the values of a tile's streams to its samples.

import { rangeOf } from "./header.js";
import { bitsOf } from "./types.js";

/** The value that no scaled sample may take, or NaN. */
export const protectedValue = ({ noData, protectsZero }) => (protectsZero ? 0 : (noData ?? Number.NaN));

/** Scale `values[first]`, `values[first + stride]`, … into one band of the samples. */
export function scaleBand(header, samples, band, step, values, first = 0, stride = 1) {
  const { type, bands } = header;
  const [low, high] = rangeOf(header, band);
  const avoided = protectedValue(header);
  const isAvoided = low < avoided && avoided < high && !(header.coding === "levels" && header.maxError === 0);
  for (let k = first, at = band; at < samples.length; k += stride, at += bands) {
    const x = low + values[k] * step;
    const sample = type.convert(x > low ? Math.min(x, high) : low);
    samples[at] = isAvoided && type.value(sample) === avoided ? type.nextUp(sample) : sample;
  }
}

/** The channels of a stream of words for each band. */
export const wordsPerSample = ({ bits }) => (bits === 64 ? 2 : 1);

export function samplesFromWords(type, words) {
  const n = wordsPerSample(type);
  const samples = new type.Samples(words.length / n);
  const parts = n === 2 ? new Uint32Array(samples.buffer) : bitsOf(samples); // with low halves first
  const top = 1 << (Math.min(type.bits, 32) - 1);
  const mask = type.kind === "boolean" ? 1 : -1;
  const topFlip = type.kind === "signed" || type.kind === "float" ? top : 0;
  for (let k = 0; k < words.length; k += n) {
    const isNegativeFloat = type.kind === "float" && !(words[k] & top);
    parts[k + n - 1] = isNegativeFloat ? ~words[k] : (words[k] ^ topFlip) & mask;
    if (n === 2) parts[k] = isNegativeFloat ? ~words[k + 1] : words[k + 1];
  }
  return samples;
}
