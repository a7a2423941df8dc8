// lossy.md, "Networks": the small adaptive networks that give each decision its probability.

import { clip } from "../notation.js";
import { compileLayer, INTEGERS, packParameters } from "../simd/layer.js";

const MAX_FEATURES = 128;
const SUMMARY = 32;
const MAX_LOGIT = 352;
const LAST_CLASS = 59;

/** The probability of each logit, from −MAX_LOGIT up. */
const PROBABILITIES = new Int32Array(2 * MAX_LOGIT + 1);
for (let k = 0, e = 1n << 32n; k <= MAX_LOGIT; k++, e = (e * 4162825044n) >> 32n) {
  PROBABILITIES[MAX_LOGIT + k] = Number((1n << 48n) / ((1n << 32n) + e));
  PROBABILITIES[MAX_LOGIT - k] = 65536 - PROBABILITIES[MAX_LOGIT + k];
}

const memory = new WebAssembly.Memory({ initial: 16 }); // a megabyte, of which all networks together take a quarter
const compiled = new Map();
let used = 0;

function allocate(Type, length) {
  const array = new Type(memory.buffer, used, length);
  used += 16 * Math.ceil(array.byteLength / 16);
  return array;
}

/** `clip((input · matrix + bias) >> shift, 0, 4095)`, over the first `nInputs` of the input. */
function denseLayer(input, nInputs, matrix, bias, shift) {
  const outputs = matrix.shape[1];
  const shape = { outputs, rows: 1, inputs: nInputs + (nInputs % 2), pixels: 1, vectors: 8 };
  const layer = { ...shape, numbers: INTEGERS, inputStep: 0, outputStep: 0, shift, low: 0, high: 4095 };
  const weight = (output, _, k) => (k < nInputs ? matrix.values[k * outputs + output] : 0);
  const packed = packParameters(layer, weight, (output) => bias.values[output]);
  const [parameters, output] = [allocate(Uint8Array, packed.length), allocate(Int16Array, outputs)];
  parameters.set(packed);
  const run = compileLayer(memory, layer);
  return { output, run: run.bind(null, parameters.byteOffset, input.byteOffset, 0, output.byteOffset, 0, 1) };
}

/** The two layers that do not adapt. They are compiled once, and all copies of a network share them. */
function fixedLayers(array) {
  if (!compiled.has(array("first"))) {
    const features = allocate(Int16Array, MAX_FEATURES);
    const first = denseLayer(features, Number(array("n_features").values[0]), array("first"), array("first_bias"), 4);
    const second = denseLayer(first.output, first.output.length, array("second"), array("second_bias"), 8);
    compiled.set(array("first"), { features, first, second });
  }
  return compiled.get(array("first"));
}

/** A fresh copy of a network, which reads from a range decoder. Of each network, only the newest copy may be used. */
export class Network {
  logit = 0; // of the latest decision

  constructor(weights, name, coder) {
    const array = (part) => weights[`${name}.${part}`];
    const { features, first, second } = fixedLayers(array);
    this.features = features.fill(0);
    this.runFirst = first.run;
    this.runSecond = second.run;
    this.summary = second.output;
    this.last = Float64Array.from(array("last").values);
    this.rate = Number(array("rate").values[0]);
    this.coder = coder;
  }

  predict() {
    this.runFirst();
    this.runSecond();
  }

  decision(output) {
    const { last, summary } = this;
    const row = output * SUMMARY;
    let sum = 2 ** 18;
    for (let k = 0; k < SUMMARY; k++) sum += last[row + k] * summary[k];
    this.logit = clip(Math.floor(sum / 2 ** 19), -MAX_LOGIT, MAX_LOGIT) | 0;
    const p = PROBABILITIES[MAX_LOGIT + this.logit];
    const bit = this.coder.bit(p);
    const gain = ((65536 * bit - p) * this.rate) / 2 ** 20;
    for (let k = 0; k < SUMMARY; k++) last[row + k] += Math.floor(gain * summary[k] + 0.5);
    return bit;
  }

  count(output) {
    let first = 0;
    for (let magnitudeClass = 0; ; magnitudeClass++) {
      const nBits = Math.max((magnitudeClass >> 1) - 1, 0);
      const isBeyond = magnitudeClass < LAST_CLASS && this.decision(output + Math.min(1 + magnitudeClass, 19));
      if (!isBeyond) return first + this.coder.bypass(nBits);
      first += 1 << nBits;
    }
  }

  number(output) {
    const magnitude = this.count(output);
    return magnitude && this.decision(output) ? -magnitude : magnitude;
  }
}
