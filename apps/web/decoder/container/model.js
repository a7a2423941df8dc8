// format.md, "The model": the regions of a whole image, and the user's labels for them.

import { inflateField } from "../inflate.js";
import { numberComponents } from "../regions/components.js";

/** The region of each pixel, numbered in raster order, and the label of each region. */
export async function joinRegions({ header, tiles, readTileModel }) {
  const { height, width, hasLabels } = header;
  const owners = new Int32Array(height * width); // the tiles' regions, numbered on from tile to tile
  if (header.version > 1 && header.coding !== "lossy" && !hasLabels) {
    return { regions: owners, labels: BigInt64Array.of(0n) };
  }
  const given = [];
  for (const tile of tiles) {
    const { regions: grid, cellOf, labelTable } = await readTileModel(header, tile);
    const columns = Int32Array.from({ length: tile.width }, (_, x) => cellOf(x, "width"));
    for (let y = 0; y < tile.height; y++) {
      const [from, to] = [cellOf(y, "height") * grid.width, (tile.top + y) * width + tile.left];
      for (let x = 0; x < tile.width; x++) owners[to + x] = given.length + grid.cells[from + columns[x]];
    }
    const labels = labelTable.length ? await readLabels(labelTable, grid.count) : [];
    for (let region = 0; region < grid.count; region++) given.push(labels[region] ?? BigInt(region));
  }
  const joins = (back) => (y, x) => owners[y * width + x] === owners[y * width + x - back];
  const { cells: regions, count } = numberComponents(height, width, joins(1), joins(width));
  const labels = new BigInt64Array(count);
  for (let pixel = 0, next = 0; next < count; pixel++) {
    if (regions[pixel] === next) labels[next++] = hasLabels ? given[owners[pixel]] : BigInt(regions[pixel]);
  }
  return { regions, labels };
}

async function readLabels(table, n) {
  const bytes = await inflateField(table, 8 * n);
  const numbers = new BigUint64Array(bytes.map((_, k) => bytes[(k % 8) * n + (k >> 3)]).buffer);
  const labels = new BigInt64Array(n);
  numbers.forEach((number, k) => {
    labels[k] = (labels[k - 1] ?? 0n) + (number & 1n ? ~(number >> 1n) : number >> 1n);
  });
  return labels;
}
