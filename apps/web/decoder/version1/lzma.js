// Raw LZMA2, as the XZ format defines it, for version 1's method 3. Browsers have no decoder of their own for it.

import { Fields } from "../container/fields.js";
import { malformed } from "../errors.js";

const DICTIONARY = 2 ** 23;
const N_STATES = 12; // of the last few kinds of symbol; those under 7 follow a literal
const broken = () => malformed("its LZMA stream is broken");
const probabilities = (n) => new Uint16Array(n).fill(1024);

/** Decompress a stream that must give exactly `size` bytes. */
export function decompressLzma2(bytes, size) {
  const fields = new Fields(bytes, broken);
  const window = { bytes: new Uint8Array(size), start: -1, position: 0 }; // the dictionary begins at `start`
  let model = null;
  for (let control = fields.byte(); control !== 0; control = fields.byte()) {
    if (control === 1 || control >= 0xe0) [window.start, model] = [window.position, null];
    const isCompressed = control >= 0x80;
    const end = window.position + (isCompressed ? (control & 31) << 16 : 0) + fields.bigEndian(2) + 1;
    if (window.start < 0 || end > size || (!isCompressed && control > 2)) throw broken();
    if (isCompressed) {
      const length = fields.bigEndian(2) + 1;
      if (control >= 0xc0) model = new Model(fields.byte());
      else if (!model) throw broken();
      else if (control >= 0xa0) model = new Model(model.properties);
      model.decodeChunk(new BitDecoder(fields.bytes(length)), window, end);
    } else {
      window.bytes.set(fields.bytes(end - window.position), window.position);
      window.position = end;
    }
  }
  if (window.position !== size) throw broken();
  return window.bytes;
}

/** LZMA's range decoder, with adaptive probabilities of 11 bits. */
class BitDecoder {
  range = 2 ** 32 - 1;

  constructor(bytes) {
    this.fields = new Fields(bytes, broken);
    if (this.fields.byte() !== 0) throw broken();
    this.code = this.fields.bigEndian(4);
  }

  get isFinished() {
    return this.code === 0 && this.fields.remaining === 0;
  }

  bit(table, index) {
    const bit = this.#split((this.range >>> 11) * table[index], false);
    table[index] += bit ? -(table[index] >> 5) : (2048 - table[index]) >> 5;
    return bit;
  }

  direct(nBits) {
    let value = 0;
    for (let k = 0; k < nBits; k++) value = 2 * value + this.#split(this.range >>> 1, true);
    return value;
  }

  /** A number whose bits, the highest first, lead down a binary tree of probabilities. */
  tree(table, start, nBits) {
    let node = 1;
    for (let k = 0; k < nBits; k++) node = 2 * node + this.bit(table, start + node);
    return node - (1 << nBits);
  }

  /** The same, with the lowest bit first. */
  reverseTree(table, start, nBits) {
    const reversed = this.tree(table, start, nBits);
    let value = 0;
    for (let k = 0; k < nBits; k++) value = 2 * value + ((reversed >> k) & 1);
    return value;
  }

  #split(bound, isEven) {
    const bit = this.code < bound ? 0 : 1;
    this.code -= bit * bound;
    this.range = bit && !isEven ? this.range - bound : bound;
    if (this.range < 2 ** 24) {
      this.range *= 256;
      this.code = 256 * this.code + this.fields.byte();
    }
    return bit;
  }
}

class Lengths {
  choices = probabilities(2);
  short = probabilities(16 * 8);
  medium = probabilities(16 * 8);
  long = probabilities(256);

  read(decoder, phase) {
    if (!decoder.bit(this.choices, 0)) return 2 + decoder.tree(this.short, 8 * phase, 3);
    if (!decoder.bit(this.choices, 1)) return 10 + decoder.tree(this.medium, 8 * phase, 3);
    return 18 + decoder.tree(this.long, 0, 8);
  }
}

class Model {
  state = 0;
  distances = [1, 1, 1, 1]; // the latest first
  isMatch = probabilities(16 * N_STATES);
  isRepeat = probabilities(N_STATES);
  isOlderRepeat = probabilities(3 * N_STATES);
  isLongRepeat = probabilities(16 * N_STATES);
  matchLengths = new Lengths();
  repeatLengths = new Lengths();
  slots = probabilities(4 * 64);
  nearBits = probabilities(128);
  alignedBits = probabilities(16);

  constructor(properties) {
    this.properties = properties;
    [this.lc, this.lp, this.pb] = [properties % 9, Math.floor(properties / 9) % 5, Math.floor(properties / 45)];
    if (this.pb > 4 || this.lc + this.lp > 4) throw broken();
    this.literals = probabilities(0x300 << (this.lc + this.lp));
  }

  decodeChunk(decoder, window, end) {
    const { bytes } = window;
    while (window.position < end) {
      const filled = window.position - window.start;
      const phase = filled & ((1 << this.pb) - 1);
      if (!decoder.bit(this.isMatch, 16 * this.state + phase)) {
        bytes[window.position] = this.#literal(decoder, bytes, window.position, filled);
        window.position++;
        continue;
      }
      const length = decoder.bit(this.isRepeat, this.state)
        ? this.#repeat(decoder, phase)
        : this.#match(decoder, phase);
      const [distance] = this.distances;
      if (distance > Math.min(filled, DICTIONARY) || window.position + length > end) throw broken();
      for (let k = 0; k < length; k++, window.position++) bytes[window.position] = bytes[window.position - distance];
    }
    if (!decoder.isFinished) throw broken();
  }

  #literal(decoder, bytes, position, filled) {
    const previous = filled ? bytes[position - 1] : 0;
    const start = 0x300 * (((filled & ((1 << this.lp) - 1)) << this.lc) + (previous >> (8 - this.lc)));
    let followsMatch = this.state >= 7; // then the byte that the match would have given is context, while it agrees
    const expected = followsMatch ? bytes[position - this.distances[0]] : 0;
    let node = 1;
    for (let k = 7; k >= 0; k--) {
      const expectedBit = (expected >> k) & 1;
      const bit = decoder.bit(this.literals, start + (followsMatch ? 256 << expectedBit : 0) + node);
      followsMatch &&= bit === expectedBit;
      node = 2 * node + bit;
    }
    this.state = this.state < 10 ? Math.max(this.state - 3, 0) : this.state - 6;
    return node - 256;
  }

  /** Read a match at a new distance, and give its length. */
  #match(decoder, phase) {
    const length = this.matchLengths.read(decoder, phase);
    const slot = decoder.tree(this.slots, 64 * Math.min(length - 2, 3), 6);
    const nBits = (slot >> 1) - 1;
    let distance = slot < 4 ? slot : (2 + (slot & 1)) * 2 ** nBits;
    if (slot >= 14) distance += 16 * decoder.direct(nBits - 4) + decoder.reverseTree(this.alignedBits, 0, 4);
    else if (slot >= 4) distance += decoder.reverseTree(this.nearBits, distance - slot, nBits);
    this.distances = [distance + 1, ...this.distances.slice(0, 3)];
    this.state = this.state < 7 ? 7 : 10;
    return length;
  }

  /** Read a match at one of the last four distances, and give its length. */
  #repeat(decoder, phase) {
    const { state } = this;
    let age = 0;
    while (age < 3 && decoder.bit(this.isOlderRepeat, 3 * state + age)) age++;
    const isOneByte = age === 0 && !decoder.bit(this.isLongRepeat, 16 * state + phase);
    this.distances.unshift(...this.distances.splice(age, 1));
    this.state = state >= 7 ? 11 : isOneByte ? 9 : 8;
    return isOneByte ? 1 : this.repeatLengths.read(decoder, phase);
  }
}
