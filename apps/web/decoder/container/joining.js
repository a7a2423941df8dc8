// format.md, "Joining the tiles".

import { rangeOf } from "./header.js";
import { bitsOf } from "./types.js";
import { protectedValue } from "./values.js";

/** How many of a tile's rows and columns fade in. */
export function fadingPart({ overlap }, { top, left }) {
  return [top ? overlap : 0, left ? overlap : 0];
}

/** Paint a tile's samples over the image's. A draft leaves out the part that fades, so it can be painted again. */
export function paintTile(header, image, tile, samples) {
  const { type, bands, overlap } = header;
  const [imageBits, bits] = [bitsOf(image), bitsOf(samples)];
  const [fadingRows, fadingColumns] = fadingPart(header, tile);
  const avoided = protectedValue(header);
  const ranges = Array.from({ length: overlap ? bands : 0 }, (_, band) => rangeOf(header, band));
  const weight = (index, nFading) => (index < nFading ? (2 * index + 1) / (2 * overlap) : 1);
  const length = tile.width * bands;
  for (let y = 0; y < samples.length / length; y++) {
    const [from, to] = [y * length, ((tile.top + y) * header.width + tile.left) * bands];
    const nFading = y < fadingRows ? length : Math.min(fadingColumns * bands, length);
    imageBits.set(bits.subarray(from + nFading, from + length), to + nFading);
    for (let k = 0; k < nFading && !tile.isCut; k++) {
      const [old, fresh] = [type.value(image[to + k]), type.value(samples[from + k])];
      const [low, high] = ranges[k % bands];
      imageBits[to + k] = bits[from + k];
      if (old === fresh || !(Math.min(old, fresh) >= low && Math.max(old, fresh) <= high)) continue;
      const mixed = type.convert(
        old + weight(y, fadingRows) * weight(Math.floor(k / bands), fadingColumns) * (fresh - old),
      );
      if (type.value(mixed) !== avoided) image[to + k] = mixed;
    }
  }
}

export function hideClearPixels({ type, bands }, image) {
  const zero = type.convert(0);
  for (let alpha = bands - 1; alpha < image.length; alpha += bands) {
    if (type.value(image[alpha]) === 0) image.fill(zero, alpha - bands + 1, alpha);
  }
}
