// What the side panel says about the file and about one pixel, as lists of a name and its text.

import { make } from "../../annotation/page/interface/elements.js";
import { valueReader } from "../../decoder/picture/picture.js";

const MAX_VALUES = 8; // of a pixel's bands
const PRIMARIES = { 9: "Rec. 2020", 11: "DCI-P3", 12: "Display P3" };
const TRANSFERS = { 8: "linear", 16: "HDR (PQ)", 18: "HDR (HLG)" };

const count = (n) => n.toLocaleString("en");
export const rounded = (value) => String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));

/** Fill a description list. Facts with no text are left out. */
export function list(element, facts) {
  const rows = Object.entries(facts).filter(([, text]) => text);
  element.replaceChildren(...rows.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
}

function kindOf({ bands, hasAlpha }, { model, palette }) {
  const n = bands - hasAlpha;
  const kind = palette ? "palette" : model === "CMYK" ? model : ({ 1: "grey", 3: "RGB" }[n] ?? `${count(n)} bands`);
  return hasAlpha ? `${kind} and alpha` : kind;
}

function colourSpaceOf({ model, profile, cicp }) {
  if (profile) return model === "CMYK" ? "an ICC profile, which is not applied here" : "an ICC profile";
  return cicp && [PRIMARIES[cicp[0]] ?? `primaries ${cicp[0]}`, TRANSFERS[cicp[1]]].filter(Boolean).join(", ");
}

export function factsOfFile(image, meaning, [height, width], nBytes, model) {
  const { dtype, depth, maxError, noData, nTiles } = image;
  const isNarrower = depth > 0 && depth < 8 * image.samples.BYTES_PER_ELEMENT;
  return {
    Size: `${count(width)} × ${count(height)} pixels`,
    Bytes: count(nBytes),
    "Bits per pixel": rounded(Number(((8 * nBytes) / (height * width)).toPrecision(3))),
    Samples: `${kindOf(image, meaning)}, ${isNarrower ? `${depth} bits in ` : ""}${dtype}`,
    Coding: maxError === null ? "lossy" : maxError ? `every sample within ${rounded(maxError)}` : "lossless",
    Regions: image.hasRegions ? model && count(model.labels.length) : "none",
    "Colour space": colourSpaceOf(meaning),
    "No-data": noData !== null && rounded(noData),
    Format: `version ${image.version}${nTiles > 1 ? `, in ${count(nTiles)} tiles` : ""}`,
    Metadata: [...image.metadata.keys()].join(", "),
  };
}

export function factsOfPixel(image, model, pixel) {
  if (!pixel) return { Row: "–", Column: "–", Value: "–" };
  const valueAt = valueReader(image);
  const values = Array.from({ length: Math.min(image.bands, MAX_VALUES) }, (_, band) => {
    const index = pixel.index * image.bands + band;
    return image.dtype.startsWith("float") ? rounded(valueAt(index)) : String(image.samples[index]);
  });
  return {
    Row: String(pixel.row),
    Column: String(pixel.column),
    Value: values.join(", ") + (image.bands > MAX_VALUES ? ", …" : ""),
    Label: model && String(model.labels[model.regions[pixel.index]]),
  };
}
