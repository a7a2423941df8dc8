// lossy.md, "Residual": what the region layer misses, in predicted and transformed blocks.

import { Network } from "../entropy/network.js";
import { clip, flag, floorDivide, qpFeature, step } from "../notation.js";
import { emptyBlock, readBlockHeader, readMatrix } from "./blocks.js";
import { predictIntra } from "./intra.js";
import { readLevels } from "./levels.js";
import { OutlineCounts, Partition } from "./partition.js";
import { InverseTransform } from "./transform.js";

const f32 = Math.fround;

export class Residual {
  partitions = []; // for each plane
  blocks = []; // likewise
  #transform = new InverseTransform();
  #prediction = new Float32Array(64 * 64);
  #lumaPrediction = new Float32Array(64 * 64);

  constructor(stream, quadratics) {
    this.stream = stream;
    this.quadratics = quadratics;
    this.planes = Array.from({ length: stream.nPlanes }, () => new Float32Array(stream.height * stream.width));
  }

  /** In version 1, `givenOffset(y, x)` is the QP offset of a block with that centre. */
  read(givenOffset) {
    const { stream } = this;
    const outlines = new OutlineCounts(stream, this.quadratics.regions);
    const luma = new Partition(stream, outlines);
    const chroma = stream.nPlanes === 3 ? new Partition(stream, outlines, luma) : null;
    this.partitions = [luma, chroma, chroma];
    const network = new Network(stream.priors, "levels", stream.coder);
    for (let plane = 0; plane < stream.nPlanes; plane++) {
      network.features.set([
        flag(plane === 1),
        flag(plane === 2),
        flag(outlines.hasOutlines),
        qpFeature(stream.residualQp),
      ]);
      const matrix = readMatrix(network, stream);
      this.blocks[plane] = this.partitions[plane].blocks.map(emptyBlock);
      this.blocks[plane].forEach((block, index) => {
        if (this.partitions[plane].blocks[index].isOutside) return;
        const [y, x] = [block.top + (block.height >> 1), block.left + (block.width >> 1)];
        const neighbours = [
          this.blockAt(plane, block.top - 1, x),
          this.blockAt(plane, y, block.left - 1),
          this.blockAt(plane - 1, y, x),
        ];
        readBlockHeader(network, stream, outlines, block, neighbours, this.#regionalOffset(y & ~3, x & ~3));
        const qp = stream.residualQp + 6 * (givenOffset ? givenOffset(y, x) : block.offset);
        readLevels(network, block, neighbours, matrix, stream.version > 1, (u, v, level, qpChange) =>
          this.#transform.add(block, u, v, clip(f32(f32(level) * step(qp + qpChange)), -65536, 65536)),
        );
        this.#reconstruct(plane, index);
      });
    }
  }

  blockAt(plane, y, x) {
    return plane < 0 || y < 0 || x < 0 ? null : this.blocks[plane][this.partitions[plane].indexAt(y, x)];
  }

  #regionalOffset(y, x) {
    const { regions, offsets } = this.quadratics;
    const row = Math.min(floorDivide(y, this.stream.cell), regions.height - 1);
    const column = Math.min(floorDivide(x, this.stream.cell), regions.width - 1);
    return offsets[regions.cells[row * regions.width + column]];
  }

  #reconstruct(plane, index) {
    const block = this.blocks[plane][index];
    if (block.mode === 0 && block.cfl === 0 && block.nCoded === 0) return;
    const { stream } = this;
    const [values, luma] = [this.planes[plane], this.planes[0]];
    const [prediction, lumaPrediction, { pixels }] = [this.#prediction, this.#lumaPrediction, this.#transform];
    predictIntra(prediction, values, this.partitions[plane], index, block.mode);
    if (block.cfl) predictIntra(lumaPrediction, luma, this.partitions[plane], index, block.mode);
    this.#transform.finish(block);
    const weight = f32(block.cfl / 8);
    const [rows, columns] = [
      Math.min(block.height, stream.height - block.top),
      Math.min(block.width, stream.width - block.left),
    ];
    for (let y = 0; y < rows; y++) {
      for (
        let k = y * block.width, end = k + columns, at = (block.top + y) * stream.width + block.left;
        k < end;
        k++, at++
      ) {
        const fromLuma = weight === 0 ? 0 : f32(weight * f32(luma[at] - lumaPrediction[k]));
        values[at] = f32(prediction[k] + fromLuma) + pixels[k];
      }
    }
  }
}
