// sections.md, "The picture": from samples to upright RGBA. The colour space is passed on for a browser to apply.

import { TYPES } from "../container/types.js";
import { clip } from "../notation.js";
import { readMeaning } from "./meaning.js";
import { needsStretching, usedRange } from "./measurements.js";
import { uprightLayout } from "./orientation.js";

/** A function from an index among an image's samples to that sample, as a number. */
export function valueReader({ dtype, samples }) {
  const { value } = TYPES.find(({ name }) => name === dtype);
  return dtype === "float16" || dtype.endsWith("int64") ? (index) => value(samples[index]) : (index) => samples[index];
}

/**
 * The `height`, `width` and RGBA `data` of a decoded image, with its `profile` or `cicp`. `data` has 8 bits, or 16 if
 * a deeper image names its colour space. No-data, NaN and what has not arrived are clear.
 *
 * `band` shows one band in grey. `stretch` shows the values in use from black to white; by default that is done for
 * measurements. It may also be a `[low, high]`, and the result's `range` is the one that was used, or null.
 */
export async function toPicture(image, { band = null, stretch = null } = {}) {
  const described = await readMeaning(image);
  const asNumbers = { ...described, model: "direct", palette: null, profile: null, cicp: null };
  const meaning = band !== null || stretch ? asNumbers : described;
  const nColours = meaning.model === "CMYK" ? 4 : image.bands - image.hasAlpha >= 3 && !meaning.palette ? 3 : 1;
  const bands = band === null ? [0, 1, 2, 3].slice(0, nColours) : [band];
  const [profile, cicp] = meaning.model === "CMYK" ? [null, null] : [meaning.profile, meaning.cicp];
  const isPlain = meaning.model === "direct" && !(meaning.palette || profile || cicp);
  const range = Array.isArray(stretch) ? stretch : rangeToShow(image, bands, meaning.white, stretch, isPlain);

  const layout = uprightLayout(image);
  const isDeep = (profile || cicp) && image.samples.BYTES_PER_ELEMENT > 1;
  const data = new (isDeep ? Uint16Array : Uint8Array)(4 * image.height * image.width);
  const [colour, peak] = [new Float64Array(4), isDeep ? 65535 : 255];
  const readColour = colourReader(image, meaning, bands, range ?? [0, meaning.white]);
  const isDrawn = drawnPixels(image);
  for (let y = 0, at = 0; y < layout.height; y++) {
    for (
      let x = 0, pixel = layout.first + y * layout.rowStep;
      x < layout.width;
      x++, pixel += layout.columnStep, at += 4
    ) {
      if (isDrawn[pixel] && readColour(colour, pixel * image.bands)) {
        for (let k = 0; k < 4; k++) data[at + k] = colour[k] * peak + 0.5;
      }
    }
  }
  const isGrey = bands.length === 1 && !meaning.palette;
  return { height: layout.height, width: layout.width, data, isGrey, profile, cicp, range };
}

function rangeToShow(image, bands, white, stretch, isPlain) {
  if (stretch === false || (!stretch && (image.dtype === "uint8" || !isPlain))) return null;
  const range = usedRange(image, bands, valueReader(image));
  return stretch || needsStretching(image, white, range) ? range : null;
}

function drawnPixels({ height, width, drawn }) {
  const isDrawn = new Uint8Array(height * width);
  for (const box of drawn) {
    for (let y = box.top; y < box.top + box.height; y++)
      isDrawn.fill(1, y * width + box.left, y * width + box.left + box.width);
  }
  return isDrawn;
}

/** Steps 1 to 4: a function that sets the RGBA of the pixel whose samples start `at`, and says if it has any data. */
function colourReader(image, { model, isPremultiplied, white, palette }, bands, [low, high]) {
  const valueAt = valueReader(image);
  const noData = image.noData ?? Number.NaN;
  const opaque = image.dtype.startsWith("int") ? 2 ** (8 * image.samples.BYTES_PER_ELEMENT - 1) - 1 : white;
  const isInverted = model === "white-is-zero" && image.depth > 0;
  return (colour, at) => {
    let alpha = image.hasAlpha ? clip(valueAt(at + image.bands - 1) / opaque, 0, 1) : 1;
    let hasData = false;
    for (let k = 0; k < bands.length; k++) {
      const value = valueAt(at + bands[k]);
      hasData ||= value !== noData && !Number.isNaN(value);
      colour[k] = high > low ? clip((value - low) / (high - low), 0, 1) : 0.5;
    }
    if (palette) {
      const entry = 4 * valueAt(at);
      for (let k = 0; k < 3; k++) colour[k] = palette[entry + k] ?? 0;
      if (image.bands === 1) alpha = palette[entry + 3] ?? 1;
    }
    if (isPremultiplied) for (let k = 0; k < 4; k++) colour[k] = alpha ? Math.min(colour[k] / alpha, 1) : 0;
    if (isInverted) colour[0] = 1 - colour[0];
    if (bands.length === 4) for (let k = 0; k < 3; k++) colour[k] = (1 - colour[k]) * (1 - colour[3]);
    if (bands.length === 1 && !palette) colour[1] = colour[2] = colour[0];
    colour[3] = alpha;
    return hasData;
  };
}
