// lossy.md, "Restoration": the convolutional network, in integers or, for version 1, in floats.

import { compileLayer, FLOATS, INTEGERS, packParameters } from "../simd/layer.js";

const PIXELS = 4; // that a kernel computes at once; with two vectors of outputs each, that makes eight sums
const roundUp = (n, multiple) => Math.ceil(n / multiple) * multiple;

/** Pixels with a border of one, and room on the right for a kernel to overshoot. Addresses are in bytes. */
class Tensor {
  constructor(start, height, width, channels, size) {
    Object.assign(this, { start, height, width, channels });
    this.pixelStep = channels * size;
    this.rowStep = (width + 2 + 4 * PIXELS) * this.pixelStep;
    this.end = start + (height + 2) * this.rowStep;
  }

  at(row, column) {
    return this.start + (row + 1) * this.rowStep + (column + 1) * this.pixelStep;
  }
}

export class RestorationNetwork {
  // 80 MiB hold the largest window, and only what is used takes room. To grow it would slow every typed array down.
  memory = new WebAssembly.Memory({ initial: 1280 });
  #used = 0;

  constructor(weights) {
    const isFloat = weights["entry.weight"].values instanceof Float32Array;
    const [limit, fineLimit] = isFloat ? [Number.POSITIVE_INFINITY, 0.5] : [32767, 512];
    this.numbers = isFloat ? FLOATS : INTEGERS;
    this.weights = weights;
    const [relu, signed] = [
      { low: 0, high: limit },
      { low: -limit, high: limit },
    ];
    this.layers = {
      entry: this.#compile("entry", { low: -fineLimit, high: fineLimit, channels: 12 }),
      down1: this.#compile("down1", relu),
      middle1: this.#compile("middle1", { ...relu, combine: "add" }),
      down2: this.#compile("down2", relu),
      coarse1: this.#compile("coarse1", relu),
      coarse2: this.#compile("coarse2", { ...relu, combine: "add" }),
      up2: this.#compile("up2", { ...relu, combine: "add", spread: 2 }),
      up1: this.#compile("up1", { ...signed, combine: "gate", spread: 2 }),
      exit: this.#compile("exit", signed),
    };
    this.parametersEnd = this.#used;
  }

  /**
   * Run on a window whose sides are multiples of 4. `fill(values, tensor)` writes the inputs, border and all.
   * The outputs come back in the same form, and last until the next run.
   */
  run(height, width, fill) {
    const { entry, down1, middle1, down2, coarse1, coarse2, up2, up1, exit } = this.layers;
    this.#used = this.parametersEnd;
    const inputs = this.#tensor(height, width, entry.channels);
    fill(new this.numbers.Values(this.memory.buffer), inputs);
    const fine = this.#apply(entry, inputs);
    let middle = this.#apply(down1, fine);
    middle = this.#apply(middle1, middle, middle);
    let coarse = this.#apply(down2, middle);
    coarse = this.#apply(coarse2, this.#apply(coarse1, coarse), coarse);
    middle = this.#apply(up2, coarse, middle);
    const tensor = this.#apply(exit, this.#apply(up1, middle, fine));
    return { values: new this.numbers.Values(this.memory.buffer), tensor };
  }

  #reserve(end) {
    const bytes = new Uint8Array(this.memory.buffer, this.#used, end - this.#used);
    this.#used = end;
    return bytes.fill(0);
  }

  #tensor(height, width, channels) {
    const tensor = new Tensor(this.#used, height, width, channels, this.numbers.Values.BYTES_PER_ELEMENT);
    this.#reserve(tensor.end);
    return tensor;
  }

  /** With a `spread` of 2 the result is shuffled: each of a square's four pixels has a quarter of the outputs. */
  #compile(name, { spread = 1, channels: givenChannels, ...result }) {
    const { shape, values } = this.weights[`${name}.weight`];
    const biases = this.weights[`${name}.bias`].values;
    const [nOutputs, nInputs, side] = shape;
    const { numbers } = this;
    const size = numbers.Values.BYTES_PER_ELEMENT;
    const [channels, outputs] = [givenChannels ?? roundUp(nInputs, 8), roundUp(nOutputs / spread ** 2, 8)];
    const stride = side === 2 ? 2 : 1;
    const steps = { inputStep: stride * channels * size, outputStep: spread * outputs * size };
    const layer = { numbers, outputs, rows: side, inputs: side * channels, pixels: PIXELS, vectors: 2, shift: 10 };
    const parameters = Array.from({ length: spread ** 2 }, (_, phase) => {
      const weight = (output, row, input) => {
        const [unit, channel, column] = [output * spread ** 2 + phase, input % channels, Math.floor(input / channels)];
        return unit < nOutputs && channel < nInputs
          ? values[((unit * nInputs + channel) * side + row) * side + column]
          : 0;
      };
      const packed = packParameters(layer, weight, (output) => biases[output * spread ** 2 + phase] ?? 0);
      this.#reserve(this.#used + packed.length).set(packed);
      return this.#used - packed.length;
    });
    const kernel = compileLayer(this.memory, { ...layer, ...steps, ...result });
    return { kernel, parameters, channels, outputs, stride, spread, padding: side === 3 ? 1 : 0 };
  }

  /** The layer's result, combined with `other` if the layer does that. */
  #apply({ kernel, parameters, outputs, stride, spread, padding }, input, other) {
    const [height, width] = [input.height / stride, input.width / stride];
    const output = this.#tensor(height * spread, width * spread, outputs);
    const bytes = new Uint8Array(this.memory.buffer);
    for (let row = 0; row < output.height; row++) {
      const source = input.at(Math.floor(row / spread) * stride - padding, -padding);
      for (let column = 0; column < spread; column++) {
        const [target, operand] = [output.at(row, column), other?.at(row, column) ?? 0];
        kernel(
          parameters[(row % spread) * spread + column],
          source,
          input.rowStep,
          target,
          operand,
          Math.ceil(width / PIXELS),
        );
      }
      bytes.fill(0, output.at(row, output.width), output.at(row, output.width + 1)); // the border, which was overshot
    }
    return output;
  }
}
