// Opening a file of either version, and painting its tiles as they arrive.

import { beyondLimits, cutShort } from "../errors.js";
import { readHeader as readHeader1 } from "../version1/header.js";
import { decodeTile as decodeTile1, readTileModel as readTileModel1 } from "../version1/methods.js";
import { fieldsOf, readFrame } from "./frame.js";
import { readHeader } from "./header.js";
import { fadingPart, hideClearPixels, paintTile } from "./joining.js";
import { decodeTile, readTileModel } from "./tile.js";
import { listTiles, onlyTile } from "./tiling.js";

export const DEFAULT_MAX_PIXELS = 2 ** 26;

/** The `header`, the `tiles`, and the version's functions to read one. Unless it may be `partial`, it must be whole. */
export function openFile(bytes, { partial = false, maxPixels = DEFAULT_MAX_PIXELS }) {
  const frame = readFrame(bytes);
  if (frame.head.isCut && !partial) throw cutShort();
  const fields = fieldsOf(frame.head);
  const header = frame.version === 1 ? readHeader1(fields) : readHeader(fields);
  const tiles = frame.version === 1 ? [onlyTile(header, fields, frame)] : listTiles(header, fields, frame);
  const isWhole = !tiles.at(-1).isCut;
  if (!isWhole && !partial) throw cutShort();
  const { height, width, bands, type } = header;
  if (height * width * Math.max(1, (bands * type.Samples.BYTES_PER_ELEMENT) / 8) > maxPixels) {
    throw beyondLimits(`at ${width} × ${height} pixels, it is larger than maxPixels (${maxPixels}) allows`);
  }
  const readers =
    frame.version === 1 ? { decodeTile: decodeTile1, readTileModel: readTileModel1 } : { decodeTile, readTileModel };
  return { header, tiles, isWhole, ...readers };
}

/** Paints the tiles of one file. It can be given more of the file each time, and decodes each whole tile once. */
export class Painter {
  samples = null;
  #painted = [];

  constructor(options) {
    this.options = options;
  }

  /** Paint what is new, and give the boxes of the image that now show something. */
  async paint({ header, tiles, isWhole, decodeTile }) {
    this.samples ??= new header.type.Samples(header.height * header.width * header.bands);
    for (const tile of tiles.slice(this.#painted.length)) {
      if (tile.isCut) return [...this.#painted, ...(await this.#draft(header, tile, decodeTile))];
      paintTile(header, this.samples, tile, await decodeTile(header, tile, this.options));
      this.#painted.push({ top: tile.top, left: tile.left, height: tile.height, width: tile.width });
    }
    if (isWhole && header.hidesClear) hideClearPixels(header, this.samples);
    return this.#painted;
  }

  async #draft(header, tile, decodeTile) {
    try {
      const samples = await decodeTile(header, tile, this.options);
      paintTile(header, this.samples, tile, samples);
      const [rows, columns] = fadingPart(header, tile);
      const height = Math.max(samples.length / (tile.width * header.bands) - rows, 0);
      return [{ top: tile.top + rows, left: tile.left + columns, height, width: tile.width - columns }];
    } catch (error) {
      if (error.reason === "cut") return [];
      throw error;
    }
  }
}
