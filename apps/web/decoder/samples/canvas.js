// samples.md, "Positions" and "The template": the padded picture that an array is decoded into.

const [ABOVE, BESIDE] = [5, 4];

/** The 40 offsets before a pixel, as (row, column), nearest first. */
const TEMPLATE = Array.from({ length: 40 }, (_, k) => [Math.floor(k / 9) - 4, (k % 9) - 4]).sort(
  ([y, x], [otherY, otherX]) => y * y + x * x - (otherY * otherY + otherX * otherX) || otherY - y || x - otherX,
);

/** Outcomes, beside those of candidates. */
export const [SKIPPED, SPELLED] = [-3, 6];

export class Canvas {
  nRows = 0; // that are whole

  constructor({ height, width, channels }, { peak, maxError, hasCandidates = false }) {
    Object.assign(this, { height, width, channels, peak, maxError, hasCandidates });
    this.stride = width + 2 * BESIDE;
    this.template = Int32Array.from(TEMPLATE, ([row, column]) => row * this.stride + column);
    const nPositions = (height + ABOVE) * this.stride;
    this.samples = new Uint32Array(nPositions * channels);
    this.keys = new Int32Array(nPositions);
    this.outcomes = new Int8Array(nPositions);
  }

  rowStart(row) {
    return (row + ABOVE) * this.stride + BESIDE;
  }

  copy(to, from) {
    const { samples, channels } = this;
    for (let c = 0; c < channels; c++) samples[to * channels + c] = samples[from * channels + c];
    this.keys[to] = this.keys[from];
  }

  /** Pad a row that is about to be read, and the row above it. */
  pad(row) {
    const [start, above] = [this.rowStart(row), this.rowStart(row - 1)];
    for (let k = 1; k <= BESIDE; k++) {
      this.copy(start - k, above);
      this.copy(above + this.width - 1 + k, above + this.width - 1);
    }
  }

  /** `low + scale · sample` for the whole rows, without the padding. */
  entries(low = 0, scale = 1) {
    const length = this.width * this.channels;
    const entries = new Uint32Array(this.nRows * length);
    for (let row = 0; row < this.nRows; row++) {
      const start = this.rowStart(row) * this.channels;
      for (let k = 0; k < length; k++) entries[row * length + k] = low + scale * this.samples[start + k];
    }
    return entries;
  }
}
