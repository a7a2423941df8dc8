// A decoder of .sspx files for browsers and Node.js. docs/browser.md is its manual, and docs/format.md its specification.

import { Arrivals } from "./container/arrivals.js";
import { openFile, Painter } from "./container/file.js";
import { joinRegions } from "./container/model.js";
import { cutShort, FormatError, readUntilCut } from "./errors.js";
import { toPicture } from "./picture/picture.js";
import { toPng } from "./picture/png.js";

export { FormatError, toPicture, toPng };

const PAUSE = 100; // milliseconds between drafts, at least

/** A plain view of an ArrayBuffer or of any typed array. Node's Buffer would not copy in `slice`. */
function bytesOf(data) {
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

function factsOf({ header, tiles }) {
  const { version, height, width, bands, shape, type, depth, hasAlpha, noData, coding, maxError, sections } = header;
  return {
    version,
    height,
    width,
    bands,
    shape,
    dtype: type.name,
    depth,
    hasAlpha,
    noData,
    coding,
    maxError: coding === "lossy" ? null : maxError,
    hasRegions: coding === "lossy" || header.hasLabels,
    nTiles: tiles.length,
    metadata: new Map([...sections].filter(([name]) => !name.startsWith("."))),
    sections: new Map([...sections].filter(([name]) => version > 1 && name.startsWith("."))),
  };
}

async function imageOf(file, painter) {
  const drawn = await painter.paint(file);
  return { ...factsOf(file), samples: painter.samples, isWhole: file.isWhole, drawn };
}

/** What a file's header says, without decoding it. */
export function describe(data, { partial } = {}) {
  return factsOf(openFile(bytesOf(data), { partial, maxPixels: Number.POSITIVE_INFINITY }));
}

/**
 * Decode a file to its facts and its `samples`: a typed array in raster order, with the bands interleaved.
 *
 * Options are `maxPixels`; `partial`, to draw what has arrived of a file that is cut short; and `quadraticsOnly`, to
 * leave out the residual and the restoration. It rejects with a `FormatError` if the file cannot be decoded.
 */
export async function decode(data, options = {}) {
  return imageOf(openFile(bytesOf(data), options), new Painter(options));
}

/**
 * Decode a `ReadableStream` of bytes. While it stalls, this yields drafts, which share one array of samples. Then it
 * yields the whole image, or fails.
 */
export async function* decodeAsItArrives(stream, options = {}) {
  const [arrivals, painter] = [new Arrivals(stream), new Painter(options)];
  try {
    for (let pause = PAUSE; !arrivals.hasEnded; ) {
      const bytes = await arrivals.after(pause);
      const started = performance.now();
      const file = openIfBegun(bytes, options);
      const image = file && (await imageOf(file, painter));
      if (image?.drawn.length && (!image.isWhole || arrivals.hasEnded)) yield image;
      if (arrivals.hasEnded && !image?.isWhole) throw cutShort();
      pause = Math.max(PAUSE, 2 * (performance.now() - started)); // so that drafts take a third of the time at most
    }
  } finally {
    arrivals.cancel();
  }
}

function openIfBegun(bytes, { maxPixels }) {
  let file = null;
  readUntilCut(() => {
    file = openFile(bytes, { maxPixels, partial: true });
  });
  return file;
}

/** The `regions` of a file's pixels, numbered from 0, and the `labels` that the user gave those, if any. */
export async function readRegions(data, { maxPixels } = {}) {
  return joinRegions(openFile(bytesOf(data), { maxPixels }));
}
