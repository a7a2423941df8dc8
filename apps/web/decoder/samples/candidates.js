// samples.md, "Candidates": earlier pixels that this one may repeat, offered by their votes.

import { flag, L, S } from "../notation.js";
import { SPELLED } from "./canvas.js";
import { mix, mix3 } from "./hashing.js";
import { MAX_TRUST } from "./runs.js";

const ORDER_SIZES = [1, 2, 4, 10, 18, 40];
const [FIRST_SLOT, FIRST_NEIGHBOUR, N_SOURCES] = [3, 15, 33]; // the sources before these are the matches
const MAX_OFFERS = 20;
const HOPELESS_LOGIT = -192;

export class Candidates {
  #noted = [0, 1, 2].map(() => ({ distance: 0, trust: 0, agreement: 0 }));
  #orders = new Int32Array(ORDER_SIZES.length); // the slot of each
  #choices = new Int32Array(N_SOURCES); // each source's candidate, or −1
  #stances = new Int32Array(N_SOURCES);
  #positions = new Int32Array(N_SOURCES); // of each candidate
  #votes = new Int32Array(N_SOURCES); // of each candidate; 0 once it is not open
  #count = 0;

  /** `match` is the current match, and `rejected` the pixel's rejected keys. */
  constructor(canvas, model, slots, match, rejected) {
    Object.assign(this, { canvas, model, slots, match, rejected });
    this.columns = Array.from({ length: canvas.stride }, () => ({ distance: canvas.stride, trust: 0 }));
  }

  areOffered(p) {
    const { outcomes, keys, template, stride, hasCandidates } = this.canvas;
    if (!hasCandidates) return false;
    for (let k = 0; k < 6; k++) if (outcomes[p + template[k]] !== SPELLED) return true;
    return mix3(keys[p - 1], 1, keys[p - stride]) >>> 29 === 0;
  }

  /** Offer the candidates of p. If one is taken, it is copied and the result is its rank. Otherwise that is −1. */
  read(p) {
    const { canvas, model } = this;
    const votes = this.#votes;
    this.#gather(p);
    for (let rank = 0; rank < MAX_OFFERS; rank++) {
      let best = 0;
      let total = 0;
      for (let k = 0; k < this.#count; k++) {
        if (votes[k] > votes[best]) best = k;
        total += votes[k];
      }
      if (total === 0) break;
      if (this.#offer(p, best, rank, total)) {
        canvas.copy(p, this.#positions[best]);
        return rank;
      }
      votes[best] = 0;
      this.rejected.add(this.#positions[best]);
      if (model.network.logit < HOPELESS_LOGIT) break;
    }
    return -1;
  }

  #gather(p) {
    const { keys, template, stride } = this.canvas;
    const { slots } = this;
    for (let k = 0, order = 0, hash = 0; k < template.length; k++) {
      hash = mix(hash + 1, keys[p + template[k]]);
      if (k + 1 === ORDER_SIZES[order]) this.#orders[order++] = slots.find(hash);
    }
    this.#count = 0;
    for (let k = 0; k < 3; k++) {
      const { distance, trust } = k === 0 ? this.match : this.columns[(p % stride) + 4 * (k - 1)];
      let agreement = 0;
      while (agreement < 40 && keys[p + template[agreement]] === keys[p + template[agreement] - distance]) agreement++;
      const noted = this.#noted[k];
      noted.distance = distance;
      noted.trust = trust;
      noted.agreement = agreement;
      this.#vote(k, p - distance, agreement * (trust > 0 ? 2 : 1) + Math.min(trust, 16));
    }
    for (let k = 0; k < 12; k++) {
      const entry = this.#orders[k >> 1] + (k & 1);
      const votes = (ORDER_SIZES[k >> 1] + 1) * Math.min(slots.counts[entry], 3 - (k & 1));
      this.#vote(FIRST_SLOT + k, slots.positions[entry], votes);
    }
    for (let k = 0; k < 18; k++) this.#vote(FIRST_NEIGHBOUR + k, p + template[k], k < 2 ? 6 : k < 4 ? 2 : 1);
    for (let k = 0; k < this.#count; k++) if (this.rejected.has(keys[this.#positions[k]])) this.#votes[k] = 0;
  }

  #vote(source, position, votes) {
    const { keys } = this.canvas;
    this.#choices[source] = -1;
    if (votes === 0) return;
    let candidate = 0;
    while (candidate < this.#count && keys[this.#positions[candidate]] !== keys[position]) candidate++;
    if (candidate === this.#count) {
      this.#positions[this.#count] = position;
      this.#votes[this.#count++] = 0;
    }
    this.#votes[candidate] += votes;
    this.#choices[source] = candidate;
  }

  #offer(p, candidate, rank, total) {
    const { keys, stride } = this.canvas;
    const { features: f, contexts } = this.model;
    const stances = this.#stances;
    for (let source = 0; source < N_SOURCES; source++) {
      const choice = this.#choices[source];
      stances[source] = choice === candidate ? 1 : choice >= 0 && this.#votes[choice] > 0 ? -1 : 0;
    }
    f[12] = L(rank);
    f[13] = 4 * this.rejected.count;
    f[14] = L(this.#votes[candidate]);
    f[15] = L(total - this.#votes[candidate]);
    let backers = 0;
    let pattern = 0;
    let top = 0;
    for (let k = 0; k < 3; k++) {
      f[16 + 3 * k] = 16 * stances[k];
      f[17 + 3 * k] = stances[k] * L(this.#noted[k].agreement);
      f[18 + 3 * k] = stances[k] * L(this.#noted[k].trust);
      backers = 2 * backers + (stances[k] === 1);
    }
    for (let order = 0; order < 6; order++) {
      const source = FIRST_SLOT + 2 * order;
      f[25 + 3 * order] = L(this.#countsWithStance(order, 1));
      f[26 + 3 * order] = L(this.#countsWithStance(order, -1));
      f[27 + 3 * order] = 16 * stances[source];
      backers = 3 * backers + stances[source] + 1;
      if (stances[source] === 1 || stances[source + 1] === 1) top = order + 1;
    }
    for (let k = 0; k < 18; k++) {
      f[43 + k] = 16 * stances[FIRST_NEIGHBOUR + k];
      pattern = 2 * pattern + (stances[FIRST_NEIGHBOUR + k] === 1);
    }
    this.#describeSurroundings(p, this.#positions[candidate]);

    const key = keys[this.#positions[candidate]];
    const r = Math.min(rank, 2);
    contexts[0] = mix(r, backers);
    contexts[1] = mix(r + 3, pattern >> 6);
    contexts[2] = mix3(r > 0 ? 7 : 6, key, pattern >> 14);
    contexts[3] = mix(mix3(8, key - keys[p - 1], key - keys[p - stride]), keys[p - stride] - keys[p - stride - 1]);
    return this.model.decide(23 + 7 * r + top, false);
  }

  #countsWithStance(order, stance) {
    let sum = 0;
    for (let k = 0; k < 2; k++) {
      if (this.#stances[FIRST_SLOT + 2 * order + k] === stance) sum += this.slots.counts[this.#orders[order] + k];
    }
    return sum;
  }

  #describeSurroundings(p, position) {
    const { keys, outcomes, samples, template, stride, channels } = this.canvas;
    const f = this.model.features;
    f[61] = flag(keys[p - 1] === keys[p - stride - 1]);
    f[62] = flag(keys[p - stride] === keys[p - stride - 1]);
    f[63] = flag(keys[p - stride] === keys[p - stride + 1]);
    for (let k = 0; k < 4; k++) {
      f[64 + k] = 8 * outcomes[p + template[k]];
      f[68 + k] = S(samples[position * channels] - samples[(p + template[k]) * channels]);
    }
    let fromPlane = 0;
    let fromMean = 0;
    let gradient = 0;
    for (let c = 0; c < Math.min(channels, 3); c++) {
      const v = samples[position * channels + c];
      const W = samples[(p - 1) * channels + c];
      const N = samples[(p - stride) * channels + c];
      const NW = samples[(p - stride - 1) * channels + c];
      fromPlane += Math.abs(v - W - N + NW);
      fromMean += Math.abs(2 * v - W - N);
      gradient += Math.abs(W - NW) + Math.abs(N - NW);
    }
    f[72] = L(fromPlane);
    f[73] = L(fromMean);
    f[74] = L(gradient);
  }

  /** samples.md, "Learning": once p is known, choose the current match, and update the slots. */
  learn(p) {
    const { keys, stride } = this.canvas;
    const { slots, match } = this;
    let agreement = -1;
    match.trust = 0;
    for (const noted of this.#noted) {
      const isBetter = noted.agreement > agreement || (noted.agreement === agreement && noted.trust > match.trust);
      if (!isBetter || keys[p] !== keys[p - noted.distance]) continue;
      match.distance = noted.distance;
      match.trust = noted.trust;
      agreement = noted.agreement;
    }
    for (let order = 0; order < 6; order++) {
      const slot = this.#orders[order];
      if (slots.positions[slot] === p) continue;
      const firstFits = slots.counts[slot] > 0 && keys[slots.positions[slot]] === keys[p];
      const secondFits = slots.counts[slot + 1] > 0 && keys[slots.positions[slot + 1]] === keys[p];
      if ((firstFits || secondFits) && ORDER_SIZES[order] > agreement) {
        match.distance = p - slots.positions[firstFits ? slot : slot + 1];
        match.trust = 0;
        agreement = ORDER_SIZES[order];
      }
      slots.update(slot, p, firstFits, secondFits);
    }
    if (agreement < 0 || keys[p] === keys[p - 1]) return;
    match.trust = Math.min(match.trust + 1, MAX_TRUST);
    this.columns[p % stride].distance = match.distance;
    this.columns[p % stride].trust = match.trust;
  }
}

/** The keys that the current pixel is known not to have. */
export class RejectedKeys {
  count = 0;
  #positions = new Int32Array(MAX_OFFERS + 1);

  constructor({ keys }) {
    this.keys = keys;
  }

  get firstPosition() {
    return this.#positions[0];
  }

  add(position) {
    this.#positions[this.count++] = position;
  }

  has(key) {
    for (let k = 0; k < this.count; k++) if (this.keys[this.#positions[k]] === key) return true;
    return false;
  }
}
