// version-1.md, "The frame and the header". The result has the fields of version 2's header that users see.

import { readName } from "../container/fields.js";
import { readSize } from "../container/header.js";
import { TYPES } from "../container/types.js";
import { beyondLimits, malformed } from "../errors.js";

export const [REGIONS, RESIDUAL, SAMPLES, LZMA] = [0, 1, 2, 3];

export function readHeader(fields) {
  const { height, width } = readSize(fields);
  if (height * width > 100_000_000) throw beyondLimits("version 1 has 100,000,000 pixels at most");
  const [kind, flags, regionQp] = fields.bytes(3);
  const [bands, bits, method] = [kind & 7, kind >> 3, flags & 3];
  const hasAlpha = bands === 2 || bands === 4;
  const downscale = flags & 32 ? fields.byte() : 1;
  const residualQp = method === RESIDUAL ? fields.byte() : 0;
  const filters = method <= RESIDUAL ? fields.byte() : 0;
  const maxError = method === SAMPLES ? fields.varint() : 0;
  const alphaSteps = hasAlpha ? fields.varint() : 1;
  const isKnownKind = bands <= 4 && (bits === 0 || (bits >= 8 && bits <= 16));
  if (!isKnownKind || flags > 127 || Math.min(downscale, alphaSteps) < 1 || Math.max(maxError, alphaSteps) > 65535) {
    throw malformed("its header has impossible values");
  }
  const sections = new Map(flags & 64 ? fields.list(() => [readName(fields.counted()), fields.counted()]) : []);
  const extra = hasAlpha || method === LZMA ? fields.counted() : null;
  const stream = {
    version: 1,
    height: Math.ceil(height / downscale),
    width: Math.ceil(width / downscale),
    nPlanes: bands >= 3 ? 3 : 1,
    cell: ((flags >> 2) & 3) + 1,
    hasResidual: method === RESIDUAL,
    isPerceptual: false,
    isAdaptive: false,
    softness: filters & 15,
    lumaStrength: filters >> 4,
    chromaStrength: filters >> 4,
    regionQp,
    residualQp,
  };
  return {
    version: 1,
    height,
    width,
    bands: bands || 1,
    shape: bands ? [height, width, bands] : [height, width],
    type: TYPES[bits ? 1 : 0],
    depth: bits || 8,
    coding: method <= RESIDUAL ? "lossy" : maxError ? "levels" : "bits",
    maxError,
    overlap: 0,
    ranges: [],
    noData: null,
    hasAlpha,
    hasLabels: sections.has(".labels"),
    sections,
    method,
    downscale,
    hasOffsetMap: Boolean(flags & 16),
    alphaSteps,
    extra,
    stream,
  };
}
