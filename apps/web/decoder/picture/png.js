// Wrapping a picture as a PNG, which is how a browser is told its colour space. For speed, nothing is compressed.

import { crc32 } from "../container/frame.js";

const SIGNATURE = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10);
const [GREY_AND_ALPHA, RGBA] = [4, 6];
const MAX_BLOCK = 65535;
const SRGB_PRIMARIES = [0, 1, 2, 3, 5, 6, 7];
const SRGB_TRANSFERS = [0, 1, 2, 3, 6, 7, 13, 14, 15];

const ascii = (text) => new TextEncoder().encode(text);
const bigEndian = (n) => Uint8Array.of(n >>> 24, n >>> 16, n >>> 8, n);

function chunk(name, ...parts) {
  const checksum = [ascii(name), ...parts].reduce((crc, part) => crc32(part, crc), 0);
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return [bigEndian(length), ascii(name), ...parts, bigEndian(checksum)];
}

/** The parts of a zlib stream of stored blocks. */
function stored(bytes) {
  const parts = [Uint8Array.of(0x78, 1)];
  let [a, b] = [1, 0]; // Adler-32
  for (let start = 0; start < bytes.length; start += MAX_BLOCK) {
    const block = bytes.subarray(start, start + MAX_BLOCK);
    const n = block.length;
    parts.push(Uint8Array.of(start + n === bytes.length ? 1 : 0, n, n >> 8, ~n, ~n >> 8), block);
    for (let k = 0; k < n; k++) {
      a += block[k];
      b += a;
    }
    [a, b] = [a % 65521, b % 65521];
  }
  return [...parts, bigEndian(b * 65536 + a)];
}

/** Each row starts with a byte, 0, that says it is not filtered. */
function scanlines({ height, width, data, isGrey }) {
  const size = data.BYTES_PER_ELEMENT;
  const channels = isGrey ? [0, 3] : [0, 1, 2, 3];
  const length = 1 + width * channels.length * size;
  const bytes = new Uint8Array(height * length);
  for (let y = 0; y < height; y++) {
    const row = data.subarray(4 * y * width, 4 * (y + 1) * width);
    if (size === 1 && !isGrey) {
      bytes.set(row, y * length + 1);
      continue;
    }
    for (let pixel = 0, at = y * length + 1; pixel < row.length; pixel += 4) {
      for (const channel of channels) {
        if (size === 2) bytes[at++] = row[pixel + channel] >> 8;
        bytes[at++] = row[pixel + channel];
      }
    }
  }
  return bytes;
}

function colourChunk({ profile, cicp }) {
  if (profile?.length) return chunk("iCCP", ascii("profile\0\0"), ...stored(profile));
  if (!cicp) return [];
  const [primaries, transfer] = cicp;
  const codes = [SRGB_PRIMARIES.includes(primaries) ? 1 : primaries, SRGB_TRANSFERS.includes(transfer) ? 13 : transfer];
  return chunk("cICP", Uint8Array.of(...codes, 0, 1)); // RGB, in the full range
}

/** A `Blob` that an `<img>` can show, from the result of `toPicture`. */
export function toPng(picture) {
  const { height, width, data, isGrey } = picture;
  const kind = Uint8Array.of(8 * data.BYTES_PER_ELEMENT, isGrey ? GREY_AND_ALPHA : RGBA, 0, 0, 0);
  const chunks = [
    chunk("IHDR", bigEndian(width), bigEndian(height), kind),
    colourChunk(picture),
    chunk("IDAT", ...stored(scanlines(picture))),
    chunk("IEND"),
  ];
  return new Blob([SIGNATURE, ...chunks.flat()], { type: "image/png" });
}
