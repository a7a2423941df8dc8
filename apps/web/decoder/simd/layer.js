// One layer of a network, as a SIMD kernel. It serves convolutions, and dense layers as convolutions of one pixel.
//
// A pixel's channels lie side by side. Each step takes four bytes of input, which are two integers or one float, and
// multiplies them by a vector that holds their weights for four outputs.

import { advance, assemble, f32x4, get, i16x8, i32, i32x4, repeat, set, v128 } from "./assembler.js";

/** Values of 16 bits with sums of 32. A product of two values has ten bits of fraction too many. */
export const INTEGERS = {
  Values: Int16Array,
  Sums: Int32Array,
  add: i32x4.add,
  multiply: i32x4.dot_i16x8_s,
  rescale: (sum, shift) => i32x4.shr_s(sum, i32.const(shift)),
  gate: (a, b) => i32x4.shr_s(i32x4.add(i32x4.mul(a, b), i32x4.const(512)), i32.const(10)),
  clip: (x, low, high) => i32x4.min_s(i32x4.max_s(x, i32x4.const(low)), i32x4.const(high)),
  loadFour: v128.load16x4_s,
  storeEight: (offset, address, first, second) => v128.store(offset, address, i16x8.narrow_i32x4_s(first, second)),
};

export const FLOATS = {
  Values: Float32Array,
  Sums: Float32Array,
  add: f32x4.add,
  multiply: f32x4.mul,
  rescale: (sum) => sum,
  gate: f32x4.mul,
  clip: (x, low, high) => f32x4.pmin(f32x4.pmax(x, f32x4.const(low)), f32x4.const(high)),
  loadFour: v128.load,
  storeEight: (offset, address, first, second) => [
    v128.store(offset, address, first),
    v128.store(offset + 16, address, second),
  ],
};

const range = (n) => Array.from({ length: n }, (_, index) => index);

/**
 * A layer's parameters in the order in which its kernel reads them: for each group of `4 · vectors` outputs, their
 * biases and then their weights for each step.
 *
 * `weight(output, row, input)` counts inputs along one row of the window.
 */
export function packParameters({ numbers, outputs, rows, inputs, vectors }, weight, bias) {
  const size = numbers.Values.BYTES_PER_ELEMENT;
  const [group, perStep] = [4 * vectors, 4 / size];
  const packed = new ArrayBuffer(outputs * (4 + rows * inputs * size));
  const [biases, weights] = [new numbers.Sums(packed), new numbers.Values(packed)];
  for (let first = 0, at = 0; first < outputs; first += group) {
    for (let output = first; output < first + group; output++, at += perStep) biases[at / perStep] = bias(output);
    for (let row = 0; row < rows; row++) {
      for (let input = 0; input < inputs; input += perStep) {
        for (let k = 0; k < group * perStep; k++) {
          weights[at++] = weight(first + Math.floor(k / perStep), row, input + (k % perStep));
        }
      }
    }
  }
  return new Uint8Array(packed);
}

/**
 * Compile `run(parameters, input, rowStride, output, other, nBlocks)`, which computes `nBlocks · pixels` pixels of a
 * row. All but the last argument are in bytes, as are the layer's `inputStep` and `outputStep` from pixel to pixel.
 *
 * A result is the sum shifted by `shift`, combined with the value at `other` if `combine` is "add" or "gate", and
 * clipped to `low`..`high`. The sums of a block, `pixels · vectors` of them, should all fit in registers.
 */
export function compileLayer(memory, layer) {
  const { numbers, outputs, rows, inputs, pixels, vectors, inputStep, outputStep, shift, combine, low, high } = layer;
  const size = numbers.Values.BYTES_PER_ELEMENT;
  const [parameters, input, rowStride, output, other, nBlocks, weights, source, group, row, step, splat] = range(12);
  const weight = (vector) => 12 + vector;
  const sum = (pixel, vector) => 12 + vectors * (1 + pixel) + vector;
  const eachVector = (code) => range(vectors).map(code);
  const eachPixel = (code) => range(pixels).map(code);
  const add = (local, bytes) => advance(local, i32.const(bytes));

  const loadParameters = eachVector((v) => set(weight(v), v128.load(16 * v, get(weights))));
  const multiplyAndAdd = eachPixel((p) => [
    set(splat, v128.load32_splat(p * inputStep, get(source))),
    eachVector((v) => set(sum(p, v), numbers.add(get(sum(p, v)), numbers.multiply(get(splat), get(weight(v)))))),
  ]);
  const result = (p, v) => {
    const value = numbers.rescale(get(sum(p, v)), shift);
    const operand = numbers.loadFour(p * outputStep + 4 * v * size, get(other));
    return numbers.clip(combine ? numbers[combine](operand, value) : value, low, high);
  };
  const storeResults = eachPixel((p) =>
    range(vectors / 2).map((pair) =>
      numbers.storeEight(p * outputStep + 8 * pair * size, get(output), result(p, 2 * pair), result(p, 2 * pair + 1)),
    ),
  );

  const oneStep = [loadParameters, multiplyAndAdd, add(weights, 16 * vectors), add(source, 4)];
  const oneRow = [
    repeat(step, i32.const((inputs * size) / 4), oneStep),
    advance(source, i32.add(get(rowStride), i32.const(-inputs * size))),
  ];
  const oneGroup = [
    loadParameters,
    eachPixel((p) => eachVector((v) => set(sum(p, v), get(weight(v))))),
    add(weights, 16 * vectors),
    set(source, get(input)),
    repeat(row, i32.const(rows), oneRow),
    storeResults,
    [output, other].map((pointer) => add(pointer, 4 * vectors * size)),
  ];
  const oneBlock = [
    set(weights, get(parameters)),
    repeat(group, i32.const(outputs / (4 * vectors)), oneGroup),
    add(input, pixels * inputStep),
    [output, other].map((pointer) => add(pointer, pixels * outputStep - outputs * size)),
  ];
  const locals = { parameters: 6, integers: 5, vectors: 1 + vectors * (1 + pixels) };
  return assemble(memory, locals, repeat(nBlocks, get(nBlocks), oneBlock));
}
