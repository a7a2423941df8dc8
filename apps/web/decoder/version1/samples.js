// samples.md, "Version 1".

import { Network } from "../entropy/network.js";
import { cutShort, readUntilCut } from "../errors.js";
import { L } from "../notation.js";
import { Canvas } from "../samples/canvas.js";
import { Predictor } from "../samples/predictor.js";

/** The samples of `{ height, width, channels }`, interleaved. A stream that is cut gives its whole rows. */
export function readSamples({ priors, coder }, shape, peak, maxError) {
  const canvas = new Canvas(shape, { peak, maxError });
  const network = new Network(priors, "samples", coder);
  const predictor = new Predictor(canvas, network, false);
  let nRepeats = 0;

  const readRow = (start, end) => {
    network.features.fill(0, 1).set([16, L(nRepeats)], 36);
    network.predict();
    nRepeats = network.decision(20) ? nRepeats + 1 : 0;
    network.features.fill(0, 36);
    for (let p = start; nRepeats && p < end; p++) canvas.copy(p, p - canvas.stride);
    for (let c = 0; !nRepeats && c < shape.channels; c++) {
      for (let p = start; p < end; p++) {
        predictor.predict(p * shape.channels + c, c);
        network.predict();
        predictor.store(predictor.readSample(network.number(0)), c);
      }
    }
  };
  readUntilCut(() => {
    for (; canvas.nRows < shape.height; canvas.nRows++) {
      predictor.beginRow(canvas.nRows);
      readRow(canvas.rowStart(canvas.nRows), canvas.rowStart(canvas.nRows) + shape.width);
    }
  });
  if (canvas.nRows === 0) throw cutShort();
  return canvas.entries();
}
