// lossy.md: from a lossy stream to its planes.
//
// The layers share a `stream`: its parameters, its coded `height`, `width` and `nPlanes`, the `priors` and the `coder`.

import { RangeDecoder } from "./entropy/range-decoder.js";
import { cutShort, malformed, readUntilCut } from "./errors.js";
import { readSoftness } from "./regions/borders.js";
import { Regions } from "./regions/geometry.js";
import { readOutlines } from "./regions/outlines.js";
import { Quadratics } from "./regions/quadratics.js";
import { soften } from "./regions/softening.js";
import { addScaled, mitchell, resample } from "./resampling.js";
import { Residual } from "./residual/layer.js";
import { loadRestoration, restore } from "./restoration/filter.js";
import { loadWeights } from "./weights.js";

/** Read the header of a stream of version 2. If it `willRestore`, both files of weights are fetched at once. */
export async function openLossyStream({ bytes, isCut }, { height, width }, nPlanes, willRestore = false) {
  const [flags, strengths, regionQp, residualQp] = bytes;
  const hasResidual = Boolean(flags & 4);
  const length = hasResidual ? 4 : 3;
  if (bytes.length < length) throw isCut ? cutShort() : malformed("a stream ends inside its header");
  const stream = {
    version: 2,
    height,
    width,
    nPlanes,
    cell: (flags & 3) + 1,
    hasResidual,
    isPerceptual: Boolean(flags & 8),
    isAdaptive: Boolean(flags & 16),
    softness: flags >> 5,
    lumaStrength: strengths & 15,
    chromaStrength: strengths >> 4,
    regionQp,
    residualQp,
    coder: new RangeDecoder({ bytes: bytes.subarray(length), isCut }),
  };
  const [priors] = await Promise.all([loadWeights("priors-2"), willRestore && loadRestoration(stream)]);
  return { ...stream, priors };
}

/** Read the region layer, or as much as has arrived after its outlines. Only version 1 has an `offsetMap`. */
export function readRegionLayer(stream, offsetMap = null) {
  const { cell } = stream;
  const regions = new Regions(readOutlines(stream, Math.ceil(stream.height / cell), Math.ceil(stream.width / cell)));
  const softness = stream.version > 1 ? readSoftness(stream, regions) : [];
  const quadratics = new Quadratics(stream, regions);
  const isWhole = readUntilCut(() => quadratics.read(offsetMap?.meansOver(regions, cell)));
  return { regions, softness, quadratics, isWhole };
}

function paintRegionLayer(stream, { regions, softness, quadratics }) {
  const planes = Array.from({ length: stream.nPlanes }, (_, plane) => quadratics.paint(plane));
  soften(planes, quadratics, softness);
  if (stream.version > 1 && stream.cell === 1) return planes;
  return resample(planes, regions, stream, mitchell(stream.cell, stream.version > 1 ? 1 / 4 : stream.softness / 8));
}

/** The planes before their change of colour. A stream that is cut gives the layers that have arrived. */
export async function decodePlanes(stream, { quadraticsOnly = false, offsetMap = null }) {
  const network = quadraticsOnly ? null : await loadRestoration(stream);
  const layer = readRegionLayer(stream, offsetMap);
  const planes = paintRegionLayer(stream, layer);
  if (quadraticsOnly || !layer.isWhole) return planes;
  const residual = stream.hasResidual ? new Residual(stream, layer.quadratics) : null;
  const isWhole = readUntilCut(() => residual?.read(offsetMap?.at));
  residual?.planes.forEach((values, plane) => {
    addScaled(planes[plane], 0, 1, values, 0, values.length);
  });
  return network && isWhole ? restore(network, stream, planes, layer.regions, residual) : planes;
}
