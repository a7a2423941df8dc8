// What both sides know of the regions once the outlines are read: their cracks, extents and moments.

/** The powers of y and x in each moment. The first six are the terms of a quadratic. */
const POWERS_OF_Y = [0, 1, 0, 2, 1, 0, 3, 2, 1, 0, 4, 3, 2, 1, 0];
const POWERS_OF_X = [0, 0, 1, 0, 1, 2, 0, 1, 2, 3, 0, 1, 2, 3, 4];
const N_MOMENTS = POWERS_OF_Y.length;

/** For terms i and j, at 6i + j, the moment that is their inner product. */
const GRAM_MOMENTS = Array.from({ length: 36 }, (_, index) => {
  const [i, j] = [Math.floor(index / 6), index % 6];
  const degree = POWERS_OF_Y[i] + POWERS_OF_X[i] + POWERS_OF_Y[j] + POWERS_OF_X[j];
  return (degree * (degree + 1)) / 2 + POWERS_OF_X[i] + POWERS_OF_X[j];
});

export class Regions {
  constructor({ height, width, cells, count }) {
    Object.assign(this, { height, width, cells, count });
    this.#listCracks();
    this.#measure();
  }

  area(region) {
    return this.moments[N_MOMENTS * region];
  }

  gram(region, i, j) {
    return this.moments[N_MOMENTS * region + GRAM_MOMENTS[6 * i + j]];
  }

  /** The earlier of the two regions at a crack. */
  earlier(crack) {
    return Math.min(this.cells[this.before[crack]], this.cells[this.after[crack]]);
  }

  /** The value of a region's quadratic, whose six coefficients start at `p[at]`, at a place on the grid. */
  evaluate(region, p, at, row, column) {
    const y = row - this.top[region];
    const x = column - this.originColumn[region];
    return p[at] + y * (p[at + 1] + y * p[at + 3]) + x * (p[at + 2] + y * p[at + 4] + x * p[at + 5]);
  }

  evaluateAtCrack(region, p, at, crack) {
    const after = this.after[crack];
    const rise = this.isStacked[crack] / 2;
    return this.evaluate(region, p, at, Math.floor(after / this.width) - rise, (after % this.width) - (0.5 - rise));
  }

  /** Region r lists the cracks from `firstCrack[r]` up to `firstCrack[r + 1]`. Each has a cell before and after it. */
  #listCracks() {
    const { height, width, cells, count } = this;
    const eachCrack = (visit) => {
      for (let start = 0; start < height * width; start += width) {
        for (let cell = start + 1; cell < start + width; cell++) {
          if (cells[cell] !== cells[cell - 1]) visit(Math.max(cells[cell], cells[cell - 1]), cell, 0);
        }
      }
      for (let cell = width; cell < height * width; cell++) {
        if (cells[cell] !== cells[cell - width]) visit(Math.max(cells[cell], cells[cell - width]), cell, 1);
      }
    };
    const firstCrack = new Int32Array(count + 1);
    eachCrack((region) => firstCrack[region + 1]++);
    for (let region = 0; region < count; region++) firstCrack[region + 1] += firstCrack[region];
    const [before, after] = [0, 1].map(() => new Int32Array(firstCrack[count]));
    const [isStacked, next] = [new Uint8Array(firstCrack[count]), firstCrack.slice()];
    eachCrack((region, cell, stacked) => {
      const crack = next[region]++;
      before[crack] = cell - (stacked ? width : 1);
      after[crack] = cell;
      isStacked[crack] = stacked;
    });
    Object.assign(this, { firstCrack, before, after, isStacked });
  }

  #measure() {
    const { height, width, cells, count } = this;
    const [top, bottom, left, right, originColumn] = [0, 0, width, 0, 0].map((x) => new Int32Array(count).fill(x));
    const moments = new Float64Array(N_MOMENTS * count);
    const [sums, powers] = [new Float64Array(5), Float64Array.of(1, 0, 0, 0, 0)];
    for (let row = 0; row < height; row++) {
      for (let column = 0; column < width; ) {
        const region = cells[row * width + column];
        if (moments[N_MOMENTS * region] === 0) [top[region], originColumn[region]] = [row, column];
        left[region] = Math.min(left[region], column);
        sums.fill(0);
        for (; column < width && cells[row * width + column] === region; column++) {
          const x = column - originColumn[region];
          for (let j = 0, power = 1; j < 5; j++, power *= x) sums[j] += power;
        }
        right[region] = Math.max(right[region], column - 1);
        bottom[region] = row;
        for (let i = 1; i < 5; i++) powers[i] = powers[i - 1] * (row - top[region]);
        for (let k = 0; k < N_MOMENTS; k++) {
          moments[N_MOMENTS * region + k] += powers[POWERS_OF_Y[k]] * sums[POWERS_OF_X[k]];
        }
      }
    }
    Object.assign(this, { top, bottom, left, right, originColumn, moments });
  }
}
