// Showing samples that are not colours. The format leaves this to the viewer.

const N_PROBES = 65536;
const TAIL = 0.005; // the share of the values that becomes black, and the share that becomes white

/** The bulk of the values that some bands have where the image is drawn, as `[low, high]`. */
export function usedRange(image, bands, valueAt) {
  const values = [];
  const share = N_PROBES / image.drawn.reduce((area, { height, width }) => area + height * width, 0);
  for (const { top, left, height, width } of image.drawn) {
    const area = height * width;
    for (let k = 0; k < Math.min(share, 1) * area; k++) {
      const place = share >= 1 ? k : Math.floor(((k * 0.6180339887498949) % 1) * area); // spread evenly, with no period
      const at = ((top + Math.floor(place / width)) * image.width + left + (place % width)) * image.bands;
      if (!image.hasAlpha || valueAt(at + image.bands - 1) > 0)
        for (const band of bands) values.push(valueAt(at + band));
    }
  }
  const sorted = Float64Array.from(values.filter((value) => Number.isFinite(value) && value !== image.noData)).sort();
  const tail = Math.floor(TAIL * sorted.length);
  const isMostlyOneValue = sorted[tail] === sorted.at(-1 - tail);
  return isMostlyOneValue ? [sorted[0] ?? 0, sorted.at(-1) ?? 0] : [sorted[tail], sorted.at(-1 - tail)];
}

/** Whether an image would be lost in black or white if it were shown as the colours of a picture. */
export function needsStretching({ dtype }, white, [low, high]) {
  if (dtype.startsWith("int")) return true;
  return dtype !== "uint8" && low < high && (high < white / 8 || high > 2 * white || low < -white / 2);
}
