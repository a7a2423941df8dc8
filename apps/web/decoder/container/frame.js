// format.md, "The frame".

import { cutShort, damaged, FormatError, malformed, newer } from "../errors.js";
import { Fields } from "./fields.js";

const SIGNATURE = [0x93, 0x53, 0x58];

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** The checksum of some bytes, or of those and the ones `before` them, given their checksum. */
export function crc32(bytes, before = 0) {
  let crc = ~before;
  for (let k = 0; k < bytes.length; k++) crc = CRC_TABLE[(crc ^ bytes[k]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** The next `length` bytes, or if they have not all arrived, the rest. */
export function takePart(fields, length) {
  return { isCut: length > fields.remaining, bytes: fields.bytes(Math.min(length, fields.remaining)) };
}

/** The fields of a part, whose end is no fault if the part is cut. */
export const fieldsOf = ({ bytes, isCut }) => new Fields(bytes, isCut ? cutShort : undefined);

/** The `version`, the `head`, which is checked if it is whole, and the `tail` after it. */
export function readFrame(bytes) {
  if (SIGNATURE.some((byte, k) => k < bytes.length && bytes[k] !== byte)) {
    throw new FormatError("foreign", "This is not an .sspx file.");
  }
  const fields = new Fields(bytes, cutShort);
  const version = fields.bytes(4)[3];
  if (version > 2) throw newer(`format version ${version}`);
  if (version < 1) throw malformed("there is no version 0");
  const length = fields.varint();
  const checksumSize = version > 1 && length < 128 ? 2 : 4;
  const checksum = fields.bigEndian(checksumSize);
  const head = takePart(fields, length);
  if (!head.isCut && crc32(head.bytes) % 256 ** checksumSize !== checksum) throw damaged("its checksum is wrong");
  return { version, head, tail: fields.rest() };
}
