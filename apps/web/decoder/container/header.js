// format.md, "The header".

import { beyondLimits, malformed, newer } from "../errors.js";
import { readName } from "./fields.js";
import { TYPES } from "./types.js";

const CODINGS = ["lossy", "bits", "levels"];
const MAX_SIDE = 2 ** 20;

export function readSize(fields) {
  const [height, width] = [fields.varint(), fields.varint()];
  if (Math.min(height, width) < 1 || Math.max(height, width) > MAX_SIDE) {
    throw beyondLimits(`it claims to be ${width} × ${height} pixels`);
  }
  return { height, width };
}

export function readHeader(fields) {
  const { height, width } = readSize(fields);
  const flags = fields.varint();
  if (flags >= 2 ** 14) throw newer("an unknown flag");
  const has = (bit) => Boolean(flags & (1 << bit));
  const coding = CODINGS[flags & 3];
  if (!coding) throw newer("an unknown coding");
  const [step, maxError] = coding === "levels" ? [fields.number(), fields.number()] : [1, 0];
  const bands = has(2) ? fields.varint() : 3;
  const [type, depth] = has(7) ? [TYPES[fields.byte()], fields.byte()] : [TYPES[0], 8];
  if (!type) throw newer("an unknown type of sample");
  const shrinking = has(4) ? fields.byte() : 0;
  const [tileHeight, tileWidth, overlap] = has(8) ? [0, 1, 2].map(() => fields.varint()) : [height, width, 0];
  const ranges = has(9) ? fields.list(() => [fields.number(), fields.number()]) : [];
  const noData = has(10) ? type.value(fields.samples(type, 1)[0]) : null;
  const sections = new Map(has(6) ? fields.list(() => readSection(fields)) : []);
  const header = {
    version: 2,
    height,
    width,
    bands: bands || 1,
    shape: bands ? [height, width, bands] : [height, width],
    type,
    depth,
    coding,
    step,
    maxError,
    shrink: shrinking & 127,
    isSoft: shrinking > 127,
    tileHeight,
    tileWidth,
    overlap,
    ranges,
    noData,
    protectsZero: has(11),
    hasAlpha: has(3),
    hidesClear: has(12),
    hasExceptions: has(5),
    hasLabels: has(13),
    sections,
  };
  check(header);
  return header;
}

function readSection(fields) {
  const [name, data] = [fields.counted(), fields.counted()];
  if (name.length === 0) throw malformed("a section has no name");
  if (name[0] !== 0) throw newer("a section that may not be skipped");
  return [readName(name.subarray(1)), data];
}

/** `[low, high]` of a band. */
export function rangeOf({ ranges, depth }, band) {
  return ranges[band] ?? ranges.at(-1) ?? [0, 2 ** depth - 1];
}

/** The size at which a tile's lossy streams are coded. */
export function codedSize({ shrink }, { height, width }) {
  const eighths = (8 + (shrink % 8)) * 2 ** (shrink >> 3);
  return { height: Math.ceil((8 * height) / eighths), width: Math.ceil((8 * width) / eighths) };
}

function check(header) {
  const { type, depth, bands, coding, ranges, overlap, step, maxError } = header;
  const insist = (holds, what) => {
    if (!holds) throw malformed(`its header has impossible ${what}`);
  };
  insist(step > 0 && step <= 2 ** 960 && maxError >= 0 && Number.isFinite(maxError), "levels");
  insist(bands <= 65535 && (bands > 1 || !header.hasAlpha), "bands");
  insist(type.kind === "unsigned" ? depth >= 1 && depth <= type.bits : depth === 0, "bits in a sample");
  insist(coding === "lossy" || !(header.shrink || header.isSoft || overlap), "options for its coding");
  insist(!(header.protectsZero && header.noData !== null) && (header.hasAlpha || !header.hidesClear), "flags");
  insist(type.kind !== "boolean" || header.noData <= 1, "booleans");

  const isUsed = coding !== "bits" || header.hasLabels;
  const isRange = ([low, high]) => low <= high && type.isValidEnd(low) && type.isValidEnd(high);
  insist(ranges.length <= bands && (ranges.length || !isUsed ? ranges : [rangeOf(header, 0)]).every(isRange), "ranges");

  const tile = { height: header.tileHeight, width: header.tileWidth };
  const fits = (size, side) => size === side || (size < side && size >= Math.max(1, 2 * overlap));
  insist(fits(tile.height, header.height) && fits(tile.width, header.width), "tiles");
  const coded = codedSize(header, tile);
  insist(coded.height * coded.width <= Math.min(2 ** 22, 2 ** 26 / bands), "tiles");
  insist(!header.hasExceptions || tile.height * tile.width <= 2 ** 29, "tiles");
}
