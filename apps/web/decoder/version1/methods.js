// version-1.md, "Methods". A file is one tile, as far as the rest of the decoder is concerned.

import { toColours } from "../colour.js";
import { Fields } from "../container/fields.js";
import { scaleBand } from "../container/values.js";
import { RangeDecoder } from "../entropy/range-decoder.js";
import { decodePlanes, readRegionLayer } from "../lossy.js";
import { floorDivide } from "../notation.js";
import { mitchell, resample } from "../resampling.js";
import { loadWeights } from "../weights.js";
import { LZMA, SAMPLES } from "./header.js";
import { decompressLzma2 } from "./lzma.js";
import { readSamples } from "./samples.js";

/** The adaptive quantisation map: a QP offset for each 16 × 16 square. */
function readOffsetMap(stream) {
  const [height, width] = [Math.ceil(stream.height / 16), Math.ceil(stream.width / 16)];
  const samples = readSamples(stream, { height, width, channels: 1 }, 4, 0);
  const at = (y, x) => 4 - samples[Math.min(y >> 4, height - 1) * width + Math.min(x >> 4, width - 1)];
  const meansOver = (regions, cell) => {
    const sums = new Float64Array(regions.count);
    regions.cells.forEach((region, index) => {
      sums[region] += at(cell * floorDivide(index, regions.width), cell * (index % regions.width));
    });
    return sums.map((sum, region) => sum / regions.area(region));
  };
  return { at, meansOver };
}

async function openStream(header, tile) {
  const stream = { ...header.stream, coder: new RangeDecoder(tile), priors: await loadWeights("priors-1") };
  return { stream, offsetMap: header.hasOffsetMap ? readOffsetMap(stream) : null };
}

export async function decodeTile(header, tile, { quadraticsOnly }) {
  const { height, width, bands, method, type } = header;
  const peak = 2 ** header.depth - 1;
  const samples = method === LZMA ? unpack(header) : new type.Samples(height * width * bands);
  if (method === LZMA && !quadraticsOnly) return samples;
  const { stream, offsetMap } = await openStream(header, tile);
  if (header.hasAlpha && method !== LZMA) {
    const coder = new RangeDecoder({ bytes: header.extra, isCut: false });
    const steps = header.alphaSteps;
    readSamples({ ...stream, coder }, { height, width, channels: 1 }, steps, 0).forEach((a, pixel) => {
      samples[(pixel + 1) * bands - 1] = floorDivide(a * peak + (steps >> 1), steps);
    });
  }
  if (method === SAMPLES && !quadraticsOnly) {
    const channels = stream.nPlanes;
    readRegionLayer(stream, offsetMap);
    const colours = readSamples(stream, { height, width, channels }, peak, header.maxError);
    for (let k = 0; k < colours.length; k++) samples[floorDivide(k, channels) * bands + (k % channels)] = colours[k];
    return samples.subarray(0, (colours.length / channels) * bands);
  }
  const planes = await decodePlanes(stream, { quadraticsOnly, offsetMap });
  const enlarged = header.downscale > 1 ? resample(planes, stream, header, mitchell(header.downscale, 0)) : planes;
  toColours(enlarged, false).forEach((plane, band) => {
    scaleBand(header, samples, band, peak / 255, plane);
  });
  return samples;
}

function unpack({ height, width, bands, type, extra }) {
  const n = height * width * bands;
  const bytes = decompressLzma2(extra.subarray(1), n * type.Samples.BYTES_PER_ELEMENT);
  const samples = new Fields(bytes).samples(type, n);
  if (extra[0]) for (let k = width * bands; k < n; k++) samples[k] += samples[k - width * bands];
  return samples;
}

export async function readTileModel(header, tile) {
  const { stream, offsetMap } = await openStream(header, tile);
  return {
    regions: readRegionLayer(stream, offsetMap).regions,
    cellOf: (i) => floorDivide(i, header.downscale * stream.cell),
    labelTable: header.sections.get(".labels") ?? new Uint8Array(),
  };
}
