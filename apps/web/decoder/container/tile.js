// format.md, "Tiles": from one tile's streams to its samples, or to its regions.

import { toColours } from "../colour.js";
import { cutShort } from "../errors.js";
import { decodePlanes, openLossyStream, readRegionLayer } from "../lossy.js";
import { floorDivide } from "../notation.js";
import { B_SPLINE, resample, SPLINE_36, spline } from "../resampling.js";
import { readSamples } from "../samples/stream.js";
import { readExceptions } from "./exceptions.js";
import { codedSize, rangeOf } from "./header.js";
import { groupsOf, splitTile } from "./tiling.js";
import { samplesFromWords, scaleBand, wordsPerSample } from "./values.js";

/** A tile's samples. One that is cut gives a draft of its first rows or of them all, or fails with the reason "cut". */
export async function decodeTile(header, tile, { quadraticsOnly }) {
  const streams = splitTile(header, tile);
  const exceptions = await readExceptions(streams.exceptions, header, tile);
  const isLossy = header.coding === "lossy";
  const samples = isLossy
    ? new header.type.Samples(tile.height * tile.width * header.bands)
    : await decodeExactly(header, tile, streams.samples, exceptions?.isValid);
  const groups = groupsOf(header);
  for (const [index, stream] of isLossy || quadraticsOnly ? streams.lossy.entries() : []) {
    const { first, count } = groups[index];
    const isAlpha = header.hasAlpha && first === header.bands - 1;
    const planes = await decodeGroup(header, tile, stream, count, { quadraticsOnly: quadraticsOnly && !isAlpha }).catch(
      (error) => (error.reason === "cut" && index > 0 ? flatPlanes(tile, count) : Promise.reject(error)),
    );
    planes.forEach((plane, k) => {
      const [low, high] = rangeOf(header, first + k);
      scaleBand(header, samples, first + k, (high - low) / 255, plane);
    });
  }
  exceptions?.overwrite(samples);
  return samples;
}

async function decodeExactly(header, { height, width }, stream, isValid) {
  const { type, bands } = header;
  const channels = header.coding === "bits" ? bands * wordsPerSample(type) : bands;
  const values = await readSamples(stream, { height, width, channels }, isValid);
  if (header.coding === "bits") return samplesFromWords(type, values);
  const samples = new type.Samples(values.length);
  for (let band = 0; band < bands; band++) scaleBand(header, samples, band, header.step, values, band, bands);
  return samples;
}

const flatPlanes = ({ height, width }, count) => Array(count).fill(new Float32Array(height * width).fill(255));

async function decodeGroup(header, tile, part, count, options) {
  if (part.bytes.length === 0 && part.isCut) throw cutShort();
  const coded = codedSize(header, tile);
  const stream = part.bytes.length ? await openLossyStream(part, coded, count, !options.quadraticsOnly) : null;
  const planes = stream
    ? toColours(await decodePlanes(stream, options), stream.isPerceptual)
    : flatPlanes(coded, count);
  if (!header.shrink && !header.isSoft) return planes;
  const along = (side) => spline(header.isSoft ? B_SPLINE : SPLINE_36, coded[side], tile[side]);
  return resample(planes, coded, tile, along("height"), along("width"));
}

/** format.md, "The model": a tile's `regions` on their grid, `cellOf` a row or a column, and its label table. */
export async function readTileModel(header, tile) {
  const streams = splitTile(header, tile);
  const [part] = streams.lossy;
  const labelTable = streams.labels.bytes;
  if (!part.bytes.length) return { regions: { width: 1, cells: [0], count: 1 }, cellOf: () => 0, labelTable };
  const coded = codedSize(header, tile);
  const stream = await openLossyStream(part, coded, groupsOf(header)[0].count);
  const cellOf = (i, side) => floorDivide((2 * i + 1) * coded[side], 2 * tile[side] * stream.cell);
  return { regions: readRegionLayer(stream).regions, cellOf, labelTable };
}
