// format.md, "Fields".

import { malformed } from "../errors.js";

/** Reads fields in turn. `onEnd` makes the error for running out of bytes. */
export class Fields {
  position = 0;

  constructor(bytes, onEnd = () => malformed("it ends inside a field")) {
    this.source = bytes;
    this.onEnd = onEnd;
  }

  get remaining() {
    return this.source.length - this.position;
  }

  bytes(length) {
    if (length > this.remaining) throw this.onEnd();
    this.position += length;
    return this.source.subarray(this.position - length, this.position);
  }

  rest() {
    return this.bytes(this.remaining);
  }

  byte() {
    return this.bytes(1)[0];
  }

  bigEndian(length) {
    return this.bytes(length).reduce((value, byte) => 256 * value + byte, 0);
  }

  varint() {
    for (let k = 0, value = 0; k < 7; k++) {
      const byte = this.byte();
      value += (byte & 127) * 128 ** k;
      if (byte < 128) return value;
    }
    throw malformed("a number is too long");
  }

  number() {
    const v = this.varint();
    if (v % 2) return new DataView(this.bytes(8).slice().buffer).getFloat64(0);
    return v % 4 ? -(v + 2) / 4 : v / 4;
  }

  counted() {
    return this.bytes(this.varint());
  }

  /** n samples of a type. */
  samples({ Samples }, n) {
    const size = Samples.BYTES_PER_ELEMENT;
    const bytes = this.bytes(n * size);
    return new Samples(bytes.map((_, k) => bytes[k ^ (size - 1)]).buffer);
  }

  /** A varint n, and then n of something. */
  list(readItem) {
    const items = [];
    for (let n = this.varint(); items.length < n; ) items.push(readItem());
    return items;
  }
}

export function readName(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw malformed("a name is not UTF-8");
  }
}
