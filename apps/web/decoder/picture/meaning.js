// sections.md: what the samples mean, as far as showing them needs.

import { Fields } from "../container/fields.js";
import { malformed, newer } from "../errors.js";
import { inflateField } from "../inflate.js";

const MODELS = ["direct", "white-is-zero", "CMYK"];

function insist(holds, section) {
  if (!holds) throw malformed(`its section ${section} is impossible`);
}

/** The `model`, `isPremultiplied`, `white`, and the `palette`, `profile` and `cicp`, each of which may be null. */
export async function readMeaning(image) {
  const read = (name, reader) =>
    image.sections.has(name) ? reader(new Fields(image.sections.get(name)), image) : null;
  const { model, isPremultiplied, peak } = read(".model", readModel) ?? { model: "direct", isPremultiplied: false };
  const palette = await read(".palette", readPalette);
  insist(!palette || model === "direct", ".palette");
  const [icc, cicp] = [await read(".icc", readProfile), read(".cicp", readCicp)];
  return {
    model,
    isPremultiplied,
    white: peak || (image.depth ? 2 ** image.depth - 1 : 1),
    palette,
    profile: icc ?? (cicp ? null : (image.metadata.get("icc_profile") ?? null)),
    cicp: icc ? null : cicp,
  };
}

function readModel(fields, { bands, hasAlpha, depth }) {
  const [model, isPremultiplied, peak] = [MODELS[fields.byte()], fields.byte(), fields.varint()];
  if (!model) throw newer("an unknown colour model");
  insist(isPremultiplied <= hasAlpha && peak < 2 ** depth && (model !== "CMYK" || bands - hasAlpha >= 4), ".model");
  return { model, isPremultiplied: isPremultiplied === 1, peak };
}

/** Red, green, blue and alpha of each entry in turn, from 0 to 1. */
async function readPalette(fields, { dtype }) {
  const [flags, n] = [fields.byte(), fields.varint()];
  insist(flags < 8 && n >= 1 && n <= 65536 && ["uint8", "uint16"].includes(dtype), ".palette");
  const [channels, size] = [flags & 1 ? 4 : 3, flags & 2 ? 2 : 1];
  const values = new Fields(await inflateField(fields.rest(), n * channels * size));
  const palette = new Float64Array(4 * n).fill(1);
  for (let channel = 0; channel < channels; channel++) {
    for (let entry = 0; entry < n; entry++) palette[4 * entry + channel] = values.bigEndian(size) / (256 ** size - 1);
  }
  return palette;
}

async function readProfile(fields) {
  const size = fields.varint();
  insist(size >= 1 && size <= 2 ** 24, ".icc");
  const runs = fields.list(() => [fields.varint(), fields.varint()]);
  const profile = await inflateField(fields.rest(), size);
  const words = new DataView(profile.buffer);
  let at = 0;
  for (const [gap, length] of runs) {
    at += gap;
    insist(at + 2 * length <= size, ".icc");
    for (let k = 0, slope = 0, value = 0; k < length; k++, at += 2) {
      slope = (slope + words.getUint16(at)) & 65535;
      value = (value + slope) & 65535;
      words.setUint16(at, value);
    }
  }
  return profile;
}

function readCicp(fields) {
  const cicp = [fields.varint(), fields.varint()];
  insist(Math.max(...cicp) < 256, ".cicp");
  return cicp;
}
