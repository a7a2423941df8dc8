// lossy.md, "Pixels": predicting a block from the pixels above and left of it, in float32.

const f32 = Math.fround;
const CORNER = 129; // where r(0) lies among the reference samples
const SLOPES = [32, 21, 13, 6, 0, -6, -13, -21, -32].map((slope) => slope / 32);
const [raw, r] = [new Float32Array(2 * CORNER + 1), new Float32Array(2 * CORNER + 1)];

function gatherReferences(plane, partition, index) {
  const { top, left, height, width } = partition.blocks[index];
  const picture = partition.stream;
  const pixelOr = (y, x, nearer) => {
    const isKnown = y >= 0 && x >= 0 && y < picture.height && x < picture.width && partition.indexAt(y, x) < index;
    return isKnown ? plane[y * picture.width + x] : nearer;
  };
  const n = height + width + 1;
  raw[CORNER] = pixelOr(Math.max(top - 1, 0), Math.max(left - 1, 0), 0);
  for (let k = 1; k <= n; k++) {
    raw[CORNER + k] = pixelOr(top - 1, left + k - 1, raw[CORNER + k - 1]);
    raw[CORNER - k] = pixelOr(top + k - 1, left - 1, raw[CORNER - k + 1]);
  }
  r[CORNER - n] = raw[CORNER - n];
  r[CORNER + n] = raw[CORNER + n];
  for (let k = CORNER - n + 1; k < CORNER + n; k++) r[k] = f32(f32(f32(raw[k - 1] + raw[k]) + raw[k]) + raw[k + 1]) / 4;
}

function predictSmoothly(output, height, width) {
  let [T, D] = [0, 0];
  for (let k = 1; k <= width; k++) T = f32(T + f32(r[CORNER + k] / width));
  for (let k = 1; k <= height; k++) D = f32(D + f32(r[CORNER - k] / height));
  for (let y = 1, at = 0; y <= height; y++) {
    const fade = f32(width / 4 / (width / 4 + y - 1));
    const fromLeft = f32(f32(r[CORNER - y] - D) * (height / 4));
    for (let x = 1; x <= width; x++) {
      const a = f32(T + f32(fade * f32(r[CORNER + x] - T)));
      const b = f32(D + f32(fromLeft / (height / 4 + x - 1)));
      output[at++] = f32(f32(x * a) + f32(y * b)) / (x + y);
    }
  }
}

function predictAlongSlope(output, height, width, mode) {
  const isFromLeft = mode < 10;
  const slope = SLOPES[isFromLeft ? mode - 2 : 18 - mode];
  for (let y = 1, at = 0; y <= height; y++) {
    for (let x = 1; x <= width; x++) {
      const z = isFromLeft ? y + x * slope : x + y * slope;
      const g = z >= 0 ? z : f32(-z / slope);
      const t = f32(isFromLeft ? CORNER - g : CORNER + g);
      const k = t | 0;
      output[at++] = r[k] + f32(f32(t - k) * f32(r[k + 1] - r[k]));
    }
  }
}

/** Write the prediction of a partition's block from a plane into `output`. */
export function predictIntra(output, plane, partition, index, mode) {
  const { height, width } = partition.blocks[index];
  if (mode === 0) {
    output.fill(0, 0, height * width);
    return;
  }
  gatherReferences(plane, partition, index);
  if (mode === 1) predictSmoothly(output, height, width);
  else predictAlongSlope(output, height, width, mode);
}
