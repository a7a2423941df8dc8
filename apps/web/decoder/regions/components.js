/**
 * Number the 4-connected components of a grid in raster order, giving each cell's in `cells`, and their `count`.
 * `joinsLeft(row, column)` and `joinsAbove(row, column)` say whether a cell belongs with that neighbour.
 */
export function numberComponents(height, width, joinsLeft, joinsAbove) {
  // Union–find, in which each cell points to an earlier one of its component, or to itself if it is the first.
  const cells = new Int32Array(height * width);
  const find = (start) => {
    let cell = start;
    for (; cells[cell] !== cell; cell = cells[cell]) cells[cell] = cells[cells[cell]];
    return cell;
  };
  for (let row = 0, cell = 0; row < height; row++) {
    for (let column = 0; column < width; column++, cell++) {
      const left = column > 0 && joinsLeft(row, column) ? find(cell - 1) : cell;
      const above = row > 0 && joinsAbove(row, column) ? find(cell - width) : cell;
      cells[cell] = cells[left] = cells[above] = Math.min(left, above);
    }
  }
  let count = 0;
  for (let cell = 0; cell < cells.length; cell++) cells[cell] = cells[cell] === cell ? count++ : cells[cells[cell]];
  return { height, width, cells, count };
}
