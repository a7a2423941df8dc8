// format.md, "Exceptions": samples that are stored exactly beside a coding that would change them.

import { cutShort, malformed } from "../errors.js";
import { readSamples } from "../samples/stream.js";
import { Fields } from "./fields.js";
import { bitsOf } from "./types.js";

/** A tile's exceptions, as `isValid` for each pixel and a function to `overwrite` its samples; or null. */
export async function readExceptions({ bytes, isCut }, { type, bands }, { height, width }) {
  if (isCut) throw cutShort();
  if (bytes.length === 0) return null;
  const fields = new Fields(bytes);
  const table = bitsOf(fields.samples(type, fields.varint()));
  const mapOfBand = Array.from({ length: bands }, () => fields.varint());
  const channels = mapOfBand.reduce((a, b) => Math.max(a, b));
  if (channels < 1 || channels > bands) throw malformed("its exceptions have impossible maps");
  if (type.kind === "boolean" && table.some((value) => value > 1)) throw malformed("a boolean is neither 0 nor 1");
  const maps = await readSamples({ bytes: fields.rest(), isCut }, { height, width, channels });
  const entryAt = (pixel, map) => (map ? Math.min(maps[pixel * channels + map - 1], table.length) : 0);

  const isValid = new Uint8Array(height * width);
  for (const map of new Set(mapOfBand)) {
    for (let pixel = 0; pixel < isValid.length; pixel++) if (entryAt(pixel, map) === 0) isValid[pixel] = 1;
  }
  const overwrite = (samples) => {
    const bits = bitsOf(samples);
    mapOfBand.forEach((map, band) => {
      for (let pixel = 0; map && pixel < samples.length / bands; pixel++) {
        const entry = entryAt(pixel, map);
        if (entry) bits[pixel * bands + band] = table[entry - 1];
      }
    });
  };
  return { isValid, overwrite };
}
