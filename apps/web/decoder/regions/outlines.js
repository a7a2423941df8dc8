// lossy.md, "Outlines": a chain code with junctions, and the regions that it encloses.

import { Network } from "../entropy/network.js";
import { malformed } from "../errors.js";
import { clip, flag, floorDivide, L, qpFeature } from "../notation.js";
import { numberComponents } from "./components.js";

const MAX_REGIONS = 2_000_000;
const [RIGHT, DOWN] = [1, 2];
const [CRACKS, VISITED, FRAME] = [15, 16, 32]; // a corner's state: a bit for the crack on each heading, and two more
const MARGIN = 4; // corners beyond the frame, as far as the template reaches
const SETS_OF_EXITS = [1, 4, 2, 3, 5, 6, 7];
const TEMPLATE_AHEAD = [0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 3, 4, 2, 2, 2, 2, 0, 0, -1, -1, -1, -1, -2, -2];
const TEMPLATE_ASIDE = [-2, -1, 1, 2, -2, -1, 1, 2, 0, 0, 0, 0, -1, 1, -2, 2, -3, 3, -1, 1, -2, 2, -1, 1];

/** A run is twice its length, plus 1 if a right turn began it. Turns take two bits each, the newest lowest. */
const EMPTY_HISTORY = { runs: [0, 0, 0, 0, 0, 0], turns: 0, sinceJunction: 0 };

function afterTurn({ runs, turns }, turn, sinceJunction) {
  const longer = runs[0] >> 1 < 127 ? runs[0] + 2 : runs[0];
  return {
    runs: turn === 0 ? runs.with(0, longer) : [turn === 1 ? 1 : 0, runs[0], runs[1], runs[2], runs[3], runs[4]],
    turns: ((turns << 2) | turn) & 0x3fff,
    sinceJunction,
  };
}

/** A fresh network of the region layer, with the three features that they all start with. */
export function regionNetwork({ priors, coder, cell, softness, regionQp }, name) {
  const network = new Network(priors, name, coder);
  network.features.set([4 * cell, 2 * softness, qpFeature(regionQp)]);
  return network;
}

/** Read the outlines of a grid. The result has the region of each cell in `cells`, and their `count`. */
export function readOutlines(stream, height, width) {
  const tracer = new Tracer(regionNetwork(stream, "outlines"), height, width);
  const { network } = tracer;
  for (let position = 0, gap = 0, n = 0; ; n++) {
    const [ahead, behind] = [floorDivide(height * width - position, n + 1), floorDivide(position, n + 1)];
    network.features.fill(0, 8).set([16, L(gap) >> 2, L(n) >> 2, L(ahead) >> 2, L(behind) >> 2], 3);
    network.predict();
    if (!network.decision(28)) break;
    gap = network.count(8);
    position += gap + 1;
    if (position >= height * width) break;
    tracer.trace(floorDivide(position, width), position % width);
  }
  const isOpen = (heading) => (row, column) => !(tracer.corners[tracer.corner(row, column)] & (1 << heading));
  const regions = numberComponents(height, width, isOpen(DOWN), isOpen(RIGHT));
  if (regions.count > MAX_REGIONS) throw malformed("it has too many regions");
  return regions;
}

class Tracer {
  branches = [];

  constructor(network, height, width) {
    this.network = network;
    this.stride = width + 1 + 2 * MARGIN;
    this.moves = [-this.stride, 1, this.stride, -1];
    this.corners = new Uint8Array((height + 1 + 2 * MARGIN) * this.stride).fill(FRAME);
    for (let row = 1; row < height; row++) this.corners.fill(0, this.corner(row, 1), this.corner(row, width));
  }

  corner(row, column) {
    return (row + MARGIN) * this.stride + column + MARGIN;
  }

  /** Read one connected component of cracks. */
  trace(row, column) {
    const start = this.corner(row, column);
    this.corners[start] |= VISITED;
    if (row > 0) this.#draw(start, RIGHT, EMPTY_HISTORY);
    if (column > 0) this.#draw(start, DOWN, EMPTY_HISTORY);
    while (this.branches.length) this.#visit(this.branches.pop(), start);
  }

  #draw(corner, heading, history) {
    const far = corner + this.moves[heading];
    if (this.corners[far] === 0) this.branches.push({ corner: far, heading, history });
    this.corners[corner] |= 1 << heading;
    this.corners[far] |= 1 << (heading ^ 2);
  }

  #visit({ corner, heading, history }, start) {
    const { corners, moves, network } = this;
    const side = history.runs[0] & 1 ? 1 : 3;
    const turns = [0, side, 4 - side];
    let [known, drawn] = [0, 0];
    for (let exit = 0; exit < 3; exit++) {
      const way = (heading + turns[exit]) & 3;
      const isDrawn = (corners[corner] >> way) & 1;
      const isKnown = isDrawn || corners[corner + moves[way]] & VISITED || corner + moves[way] < start;
      known |= isKnown ? 1 << exit : 0;
      drawn |= isDrawn << exit;
      network.features[4 + exit] = flag(isKnown);
      network.features[7 + exit] = flag(isDrawn);
    }
    this.#describe(corner, heading, history, side);
    network.predict();
    const exits = SETS_OF_EXITS.find(
      (set) => (set & known) === drawn && ((set | known) === 7 || network.decision(set)),
    );
    corners[corner] |= VISITED;
    const sinceJunction = exits & (exits - 1) ? 0 : Math.min(history.sinceJunction + 1, 255);
    for (let exit = 2; exit >= 0; exit--) {
      if (!(exits & ~known & (1 << exit))) continue;
      this.#draw(corner, (heading + turns[exit]) & 3, afterTurn(history, turns[exit], sinceJunction));
    }
  }

  #describe(corner, heading, { runs, turns, sinceJunction }, side) {
    const f = this.network.features;
    f[3] = 0;
    f[10] = L(sinceJunction) >> 1;
    f[11] = flag(heading & 1);
    for (let k = 0; k < 6; k++) f[12 + k] = L(runs[k] >> 1);
    for (let k = 1; k < 6; k++) f[17 + k] = flag((runs[k] ^ runs[0]) & 1);
    for (let k = 0; k < 3; k++) f[23 + k] = 8 * clip((runs[0] >> 1) - (runs[1 << k] >> 1), -3, 3);
    for (let k = 0; k < 7; k++) {
      const turn = (turns >> (2 * k)) & 3;
      f[26 + 2 * k] = flag(turn === side);
      f[27 + 2 * k] = flag(turn === 4 - side);
    }
    const [ahead, aside] = [this.moves[heading], this.moves[(heading + side) & 3]];
    for (let k = 0; k < TEMPLATE_AHEAD.length; k++) {
      const state = this.corners[corner + TEMPLATE_AHEAD[k] * ahead + TEMPLATE_ASIDE[k] * aside];
      f[40 + k] = state & FRAME ? -16 : state & VISITED ? 16 : state & CRACKS ? 32 : 0;
    }
  }
}
