// lossy.md, "Quadratics": six coefficients for each region and plane, coded in a basis that is orthonormal on it.

import { clipOffset, flag, floorDivide, L, S, sign, step } from "../notation.js";
import { regionNetwork } from "./outlines.js";

const TERM_ORDER = [1, 2, 3, 4, 5, 0];

export class Quadratics {
  #levels = new Int32Array(18); // of the current region, six for each plane
  #correlations = new Int32Array(9);
  #activities = new Int32Array(3);
  #factor = new Float64Array(36);
  #basis = new Float64Array(36);

  constructor(stream, regions) {
    this.stream = stream;
    this.regions = regions;
    this.coefficients = new Float64Array(regions.count * stream.nPlanes * 6);
    this.logLevels = new Uint8Array(this.coefficients.length);
    this.offsets = new Int8Array(regions.count);
  }

  /** Where the coefficients of a region's plane start. */
  at(region, plane) {
    return (region * this.stream.nPlanes + plane) * 6;
  }

  /** In version 1, `givenOffsets` has each region's QP offset, which need not be whole. */
  read(givenOffsets) {
    const { stream, regions } = this;
    this.network = regionNetwork(stream, "colours");
    this.network.features[3] = flag(stream.nPlanes === 3);
    this.network.features[39] = flag(stream.isPerceptual);
    for (let region = 0; region < regions.count; region++) {
      const sampled = this.#beginRegion(region);
      for (let plane = 0; plane < stream.nPlanes; plane++) {
        for (let k = 0; k < 6; k++) {
          const sum = this.#sumOver(sampled, (earlier) => this.logLevels[this.at(earlier, plane) + k]);
          this.network.features[32 + k] = floorDivide(sum, Math.max(sampled.length, 1));
        }
        for (const term of TERM_ORDER) {
          this.#describeLevel(plane, term);
          if (stream.isAdaptive && plane === 0 && term === TERM_ORDER[0]) this.#readOffset(region);
          const level = this.#readLevel(region, plane, term);
          const factor = givenOffsets ? 2 ** (givenOffsets[region] / 2) : step(108 + 6 * this.offsets[region]);
          const amount = level * ((step(stream.regionQp) / stream.cell) * factor);
          if (term === 0) this.#meetNeighbours(region, plane, sampled);
          for (let k = 0; k <= term; k++) {
            this.coefficients[this.at(region, plane) + k] += amount * this.#basis[6 * term + k];
          }
        }
      }
    }
  }

  #sumOver(cracks, ofEarlier) {
    return cracks.reduce((sum, crack) => sum + ofEarlier(this.regions.earlier(crack)), 0);
  }

  /** Set the features that last for a region, and give its sampled cracks. */
  #beginRegion(region) {
    const { regions, offsets } = this;
    const [first, end] = [regions.firstCrack[region], regions.firstCrack[region + 1]];
    const sampled = [];
    for (let crack = first; crack < end; crack += 1 + ((end - first) >> 4)) sampled.push(crack);
    const n = Math.max(sampled.length, 1);
    offsets[region] = floorDivide(this.#sumOver(sampled, (earlier) => offsets[earlier]) + (n >> 1), n);
    const neighbourAreas = this.#sumOver(sampled, (earlier) => L(regions.area(earlier)) >> 1);
    const f = this.network.features;
    f[4] = L(regions.area(region)) >> 1;
    f[5] = L(end - first) >> 1;
    f[6] = L(regions.bottom[region] - regions.top[region]) >> 1;
    f[7] = L(regions.right[region] - regions.left[region]) >> 1;
    f[38] = floorDivide(neighbourAreas, n);
    f[40] = 4 * offsets[region];
    f[41] = 0;
    this.#levels.fill(0);
    this.#findBasis(region);
    return sampled;
  }

  /** The inverse of the Cholesky factor of the region's Gram matrix. */
  #findBasis(region) {
    const [F, B] = [this.#factor, this.#basis];
    for (let i = 0; i < 6; i++) {
      for (let j = 0; j <= i; j++) {
        const gram = this.regions.gram(region, i, j);
        let t = gram;
        for (let k = 0; k < j; k++) t -= F[6 * i + k] * F[6 * j + k];
        F[6 * i + j] = j < i ? t / F[7 * j] : Math.sqrt(Math.max(t, 0) + (i > 0 ? 0.001 + 1e-9 * gram : 0));
      }
      for (let j = 0; j <= i; j++) {
        let t = j < i ? 0 : 1;
        for (let k = j; k < i; k++) t -= F[6 * i + k] * B[6 * k + j];
        B[6 * i + j] = t / F[7 * i];
      }
    }
  }

  #describeLevel(plane, term) {
    const [f, q] = [this.network.features, this.#levels];
    for (let k = 0; k < 6; k++) {
      f[8 + k] = flag(term === k);
      f[20 + k] = L(q[6 * plane + k]);
      f[26 + k] = plane > 0 ? L(q[k]) : 0;
    }
    for (let j = 0; j < 2; j++) {
      f[14 + j] = flag(plane === j + 1);
      f[16 + j] = j < plane ? S(sign(this.#correlations[3 * plane + j]) * q[6 * j + term]) : 0;
    }
    f[18] = L(this.#activities[plane] >> 4) >> 1;
    f[19] = plane === 2 ? L(q[6 + term]) : 0;
  }

  #readOffset(region) {
    this.network.predict();
    const change = this.network.number(80);
    this.offsets[region] = clipOffset(this.offsets[region] + change);
    this.network.features[40] = 4 * this.offsets[region];
    this.network.features[41] = 4 * clipOffset(change);
  }

  #readLevel(region, plane, term) {
    this.network.predict();
    const level = this.network.number((plane > 0 ? 40 : 0) + (term > 0 ? 20 : 0));
    for (let j = 0; j < plane; j++) this.#correlations[3 * plane + j] += sign(level * this.#levels[6 * j + term]);
    this.#activities[plane] += 8 * Math.min(Math.abs(level), 1000) - (this.#activities[plane] >> 5);
    this.#levels[6 * plane + term] = level;
    this.logLevels[this.at(region, plane) + term] = L(level);
    return level;
  }

  #meetNeighbours(region, plane, sampled) {
    let sum = 0;
    for (const crack of sampled) {
      sum += this.valueAtCrack(this.regions.earlier(crack), plane, crack);
      sum -= this.valueAtCrack(region, plane, crack);
    }
    this.coefficients[this.at(region, plane)] += sum / Math.max(sampled.length, 1);
  }

  valueAtCrack(region, plane, crack) {
    return this.regions.evaluateAtCrack(region, this.coefficients, this.at(region, plane), crack);
  }

  /** One plane of the grid. */
  paint(plane) {
    const { regions, coefficients } = this;
    const values = new Float32Array(regions.cells.length);
    for (let row = 0, cell = 0; row < regions.height; row++) {
      for (let column = 0; column < regions.width; column++, cell++) {
        const region = regions.cells[cell];
        values[cell] = regions.evaluate(region, coefficients, this.at(region, plane), row, column);
      }
    }
    return values;
  }
}
