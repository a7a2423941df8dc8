// lossy.md, "The range coder".

import { cutShort, malformed } from "../errors.js";

const SPARE_BYTES = 6; // that read as 0 past the end

export class RangeDecoder {
  range = 2 ** 40;
  low = 0;
  position = 0;

  /** If the stream `isCut`, more of it is still to arrive, and to need that is to fail with the reason "cut". */
  constructor({ bytes, isCut }) {
    this.bytes = bytes;
    this.isCut = isCut;
    while (this.position < 5) this.low = this.low * 256 + this.#nextByte();
  }

  /** Read a bit whose probability of being 1 is p / 65536. */
  bit(p) {
    const split = Math.floor(this.range / 65536) * p;
    const bit = this.low < split ? 1 : 0;
    if (bit) {
      this.range = split;
    } else {
      this.low -= split;
      this.range -= split;
    }
    while (this.range < 2 ** 32) {
      this.low = this.low * 256 + this.#nextByte();
      this.range *= 256;
    }
    return bit;
  }

  bypass(nBits) {
    let value = 0;
    for (let k = 0; k < nBits; k++) value = 2 * value + this.bit(32768);
    return value;
  }

  #nextByte() {
    if (this.position < this.bytes.length) return this.bytes[this.position++];
    if (this.isCut) throw cutShort();
    if (this.position++ >= this.bytes.length + SPARE_BYTES) throw malformed("a stream ends too soon");
    return 0;
  }
}
