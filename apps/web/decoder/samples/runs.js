// samples.md, "Runs": many pixels copied for one decision, where the rows above suggest it.

import { flag, floorDivide, L } from "../notation.js";
import { mix, mix3 } from "./hashing.js";

export const MAX_TRUST = 1023;
const MAX_SPAN = 256;

export class Runs {
  distance = 0; // of the latest run
  hasHeld = false;
  #lastBreak = 0;
  #sinceBreak = 0;

  /** `match` is the current match. */
  constructor(canvas, model, match) {
    Object.assign(this, { canvas, model, match });
  }

  /** Read the run at p, which has n pixels left in its row, and give its length. It is −1 if none starts there. */
  read(p, n) {
    for (let kind = this.match.trust >= 48 ? 0 : 1; kind < 3; kind++) {
      this.distance = kind === 0 ? this.match.distance : kind === 1 ? this.canvas.stride : 1;
      const span = this.#span(p, n, kind);
      if (span >= Math.min(4, n)) return this.#follow(p, n, kind, span);
    }
    return -1;
  }

  #span(p, n, kind) {
    const { keys, stride } = this.canvas;
    const { distance, match } = this;
    for (let q = p - 3; q < p; q++) if (keys[q] !== keys[q - distance]) return 0;
    let span = Math.min(n, MAX_SPAN);
    for (let i = -1, end = Math.min(n, MAX_SPAN + 2); i < end; i++) {
      const q = p + i - stride;
      if (keys[q] === keys[q - distance] && keys[q - stride] === keys[q - stride - distance]) continue;
      span = i - 2;
      break;
    }
    if (kind === 0 || match.trust === 0) return span;
    for (let i = 0; i < span && i < match.distance; i++) {
      if (keys[p + i - match.distance] !== keys[kind === 1 ? p + i - stride : p - 1]) return i;
    }
    return span;
  }

  #follow(p, n, kind, span) {
    const { canvas, model, match, distance } = this;
    const { keys, outcomes, stride } = canvas;
    const f = model.features.fill(0, 12);
    f[12 + kind] = 16;
    f[15] = L(span);
    f[16] = L(match.trust);
    f[17] = flag(span < Math.min(n, MAX_SPAN));
    f[18] = L(floorDivide(p - this.#lastBreak, stride));
    f[19] = L(this.#sinceBreak);
    f[20] = 8 * outcomes[p - 1];
    f[21] = 8 * outcomes[p - stride];
    f[22] = 8 * outcomes[p - stride + span - 1];
    const a = mix(100, kind);
    model.contexts[0] = mix3(a, f[15] >> 3, f[17] >> 4);
    model.contexts[1] = mix3(a, keys[p - distance], f[15] >> 4);
    model.contexts[2] = mix3(a + 1, n, span);
    model.contexts[3] = mix3(a + 2, f[16] >> 4, f[19] >> 3);

    this.hasHeld = model.decide(kind, true) === 1;
    const length = this.hasHeld ? span : Math.min(model.network.count(3), span - 1);
    for (let q = p; q < p + length; q++) {
      canvas.copy(q, q - distance);
      if (kind === 0 && keys[q] !== keys[q - 1]) match.trust = Math.min(match.trust + 1, MAX_TRUST);
    }
    this.#sinceBreak = this.hasHeld ? this.#sinceBreak + 1 : 0;
    if (!this.hasHeld) this.#lastBreak = p + length;
    return length;
  }
}
