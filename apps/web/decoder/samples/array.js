// samples.md, "An array".

import { cutShort, malformed, readUntilCut } from "../errors.js";
import { loadWeights } from "../weights.js";
import { Candidates, RejectedKeys } from "./candidates.js";
import { Canvas, SKIPPED, SPELLED } from "./canvas.js";
import { CopyModel, Slots, tableBits } from "./hashing.js";
import { Runs } from "./runs.js";
import { Speller } from "./spelling.js";

export function readInteger(coder) {
  if (!coder.bypass(1)) return 0;
  const nBits = coder.bypass(5);
  return 2 ** nBits + coder.bypass(nBits);
}

/** The entries of an array of `{ height, width, channels }`. Of a stream that is cut, those of its whole rows. */
export async function readArray(coder, shape, isValid = null) {
  const [low, peak] = [readInteger(coder), readInteger(coder)];
  if (peak === 0) return new Uint32Array(shape.height * shape.width * shape.channels).fill(low);
  const [scale, maxError, hasCandidates] = [readInteger(coder) + 1, readInteger(coder), coder.bypass(1) === 1];
  if (low + scale * peak >= 2 ** 32 || maxError > peak) throw malformed("an array of samples has an impossible range");
  const canvas = new Canvas(shape, { peak, maxError, hasCandidates });
  isValid?.forEach((valid, pixel) => {
    if (!valid) canvas.outcomes[canvas.rowStart(Math.floor(pixel / shape.width)) + (pixel % shape.width)] = SKIPPED;
  });
  const weights = await loadWeights("samples-2");
  const rows = new RowReader(weights, coder, canvas);
  readUntilCut(() => {
    for (; canvas.nRows < shape.height; canvas.nRows++) rows.read(canvas.nRows);
  });
  if (canvas.nRows === 0) throw cutShort();
  return canvas.entries(low, scale);
}

class RowReader {
  constructor(weights, coder, canvas) {
    const [model, slots] = [new CopyModel(weights, coder, canvas), new Slots(tableBits(canvas))];
    const match = { distance: canvas.stride, trust: 0 };
    this.canvas = canvas;
    this.rejected = new RejectedKeys(canvas);
    this.runs = new Runs(canvas, model, match);
    this.candidates = new Candidates(canvas, model, slots, match, this.rejected);
    this.speller = new Speller(weights, coder, canvas, slots, this.rejected);
  }

  read(row) {
    const { canvas, runs, rejected } = this;
    this.speller.predictor.beginRow(row);
    for (let p = canvas.rowStart(row), end = p + canvas.width; p < end; ) {
      rejected.count = 0;
      if (canvas.outcomes[p] === SKIPPED) {
        canvas.copy(p, p - canvas.stride);
        p++;
        continue;
      }
      const length = runs.read(p, end - p);
      if (length >= 0) {
        p += length;
        if (runs.hasHeld) continue;
        rejected.add(p - runs.distance);
      }
      this.#readPixel(p++);
    }
  }

  #readPixel(p) {
    const { canvas, candidates, speller } = this;
    const hasCandidates = candidates.areOffered(p);
    const rank = hasCandidates ? candidates.read(p) : -1;
    if (rank < 0) speller.read(p);
    else speller.predictor.noteCopy(p);
    canvas.outcomes[p] = rank < 0 ? SPELLED : Math.min(rank + 1, 4);
    if (hasCandidates) candidates.learn(p);
  }
}
