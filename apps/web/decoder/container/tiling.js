// format.md, "Tiles": where each tile lies in the image and in the file, and the streams that it holds.

import { cutShort, damaged, malformed } from "../errors.js";
import { Fields } from "./fields.js";
import { crc32, fieldsOf, takePart } from "./frame.js";

const countAlong = (side, size, overlap) => (size === side ? 1 : Math.ceil((side - overlap) / (size - overlap)));

/** Each tile's box, `bytes`, `isCut` and `checksum`, given the fields of the head after the header. */
export function listTiles(header, fields, { head, tail }) {
  const { height, width, tileHeight, tileWidth, overlap } = header;
  const [down, across] = [countAlong(height, tileHeight, overlap), countAlong(width, tileWidth, overlap)];
  if (down * across === 1) return [onlyTile(header, fields, { head, tail })];
  if (head.isCut) throw cutShort();
  const [tiles, bodies] = [[], new Fields(tail)];
  for (let index = 0; index < down * across; index++) {
    const [top, left] = [Math.floor(index / across) * (tileHeight - overlap), (index % across) * (tileWidth - overlap)];
    const box = { top, left, height: Math.min(tileHeight, height - top), width: Math.min(tileWidth, width - left) };
    const isAfterCut = index > 0 && tiles.at(-1).isCut;
    const part = takePart(bodies, fields.varint());
    tiles.push({ ...box, ...part, isCut: part.isCut || isAfterCut, checksum: fields.bigEndian(4) });
  }
  if (fields.remaining) throw malformed("its index is too long");
  refuseExcess(bodies.rest());
  return tiles;
}

/** The tile that takes the rest of the head, whose checksum covers it. */
export function onlyTile({ height, width }, fields, { head, tail }) {
  refuseExcess(tail);
  return { top: 0, left: 0, height, width, bytes: fields.rest(), isCut: head.isCut, checksum: null };
}

function refuseExcess(bytes) {
  if (bytes.length) throw damaged("it goes on after its end");
}

/** Each group's `first` band and their `count`. */
export function groupsOf({ bands, hasAlpha }) {
  const groups = [];
  for (let first = 0; first < bands; first += groups.at(-1).count) {
    groups.push({ first, count: first + 3 <= bands - hasAlpha ? 3 : 1 });
  }
  return groups;
}

/** A tile's streams. Those that it does not have are empty, and those that have not begun to arrive are also cut. */
export function splitTile(header, tile) {
  if (!tile.isCut && tile.checksum !== null && crc32(tile.bytes) !== tile.checksum) {
    throw damaged("the checksum of a tile is wrong");
  }
  const fields = fieldsOf(tile);
  const none = { bytes: new Uint8Array(), isCut: false };
  const counted = () => {
    if (!tile.isCut) return { bytes: fields.counted(), isCut: false };
    return takePart(fields, fields.remaining ? fields.varint() : 1);
  };
  const isLossy = header.coding === "lossy";
  const exceptions = header.hasExceptions ? counted() : none;
  const labels = header.hasLabels ? counted() : none;
  const lossy = Array.from({ length: isLossy ? groupsOf(header).length - 1 : Number(header.hasLabels) }, counted);
  const last = { bytes: fields.rest(), isCut: tile.isCut };
  return { exceptions, labels, lossy: isLossy ? [...lossy, last] : lossy, samples: isLossy ? none : last };
}
