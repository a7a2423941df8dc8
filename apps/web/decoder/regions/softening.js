// lossy.md, "Softening": each crack of a soft border adds a stamp, which turns the step there into a ramp.

const f32 = Math.fround;
const RADII = [0, 1, 2, 5, 9];
const MAX_COUNT = 24;

/** A stamp's tables, indexed by `along · size + across`. There is a `side` for leans over 0, and one for the rest. */
function makeStamp(radius) {
  const size = 2 * radius + 2;
  const tap = (d) => Math.max((2 * radius + 1) ** 2 - 4 * d * d, 0) ** 2;
  const tapsUpTo = (d) => (d < -radius ? 0 : tap(d) + tapsUpTo(d - 1));
  const total = tapsUpTo(radius);
  const blur = (d) => tap(d) / total;
  const rise = (d) => tapsUpTo(d) / total - (d >= 0);
  const table = (value) =>
    Float32Array.from({ length: size * size }, (_, k) =>
      value(Math.floor(k / size) - radius - 1, (k % size) - radius - 1),
    );
  const edge = table((j, d) => ((blur(j) + (j === 0)) / 2) * rise(d));
  return { size, edge, sides: [0, 1].map((shift) => table((j, d) => blur(j) * blur(d + shift))) };
}

const STAMPS = RADII.map(makeStamp);

function mirror(index, n) {
  let inside = index;
  while (inside < 0 || inside >= n) inside = inside < 0 ? -1 - inside : 2 * n - 1 - inside;
  return inside;
}

/** How far the staircase that a crack belongs to suggests that the true border lies off it. */
function leanOf(regions, crack) {
  const { height, width, cells } = regions;
  const [row, column] = [Math.floor(regions.after[crack] / width), regions.after[crack] % width];
  const [place, length, alongStep, line, nLines, acrossStep] = regions.isStacked[crack]
    ? [column, width, 1, row, height, width]
    : [row, height, width, column, width, 1];
  const [before, after] = [cells[regions.before[crack]], cells[regions.after[crack]]];
  const isSameCrack = (along, across) => {
    const cell = along * alongStep + across * acrossStep;
    return across > 0 && across < nLines && cells[cell] === after && cells[cell - acrossStep] === before;
  };
  const follow = (way) => {
    for (let count = 0, along = place + way; ; count++, along += way) {
      if (count === MAX_COUNT || along < 0 || along >= length) return { count, step: 0 };
      if (isSameCrack(along, line)) continue;
      const step = cells[along * alongStep + line * acrossStep] === before ? 1 : -1;
      return { count, step: isSameCrack(along, line + step) ? step : 0 };
    }
  };
  const [a, b] = [follow(-1), follow(1)];
  const excess = b.count - a.count;
  return f32((excess > 0 ? a.step * excess : b.step * -excess) / (2 * (a.count + b.count + 1)));
}

/** Soften the painted planes of the grid in place, given the softness of each crack. */
export function soften(planes, quadratics, softness) {
  const { regions } = quadratics;
  const { height, width, cells } = regions;
  const weights = new Float32Array(STAMPS.at(-1).size ** 2);
  const targets = new Int32Array(weights.length);
  for (let crack = 0; crack < softness.length; crack++) {
    if (softness[crack] === 0) continue;
    const { size, edge, sides } = STAMPS[softness[crack] - 1];
    const lean = leanOf(regions, crack);
    const side = sides[lean <= 0 ? 1 : 0];
    const top = Math.floor(regions.after[crack] / width) - size / 2;
    const left = (regions.after[crack] % width) - size / 2;
    for (let y = 0, k = 0; y < size; y++) {
      const start = mirror(top + y, height) * width;
      for (let x = 0; x < size; x++, k++) {
        const entry = regions.isStacked[crack] ? x * size + y : k;
        weights[k] = edge[entry] - f32(lean * side[entry]);
        targets[k] = start + mirror(left + x, width);
      }
    }
    const [before, after] = [cells[regions.before[crack]], cells[regions.after[crack]]];
    for (let plane = 0; plane < planes.length; plane++) {
      const values = planes[plane];
      const jump = f32(quadratics.valueAtCrack(after, plane, crack) - quadratics.valueAtCrack(before, plane, crack));
      for (let k = 0; k < size * size; k++) values[targets[k]] += f32(jump * weights[k]);
    }
  }
}
