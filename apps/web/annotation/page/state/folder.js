// The folder's images: their order, and what is known of each.

import { askJson } from "./server.js";

const POLL_MILLISECONDS = 1000;

export class Folder extends EventTarget {
  failed = new Set();
  confidences = new Map(); // null for an image that was not rated
  byConfidence = false;
  #visited = new Set();
  #polling = false;

  constructor({ title, home, names, annotated }) {
    super();
    Object.assign(this, { title, home, names, annotated: new Set(annotated), order: [...names.keys()] });
  }

  /** The first image that is still to do, or else the first. */
  get start() {
    return this.order.find((index) => !this.annotated.has(index)) ?? this.order[0];
  }

  /** The image so many places after another, if there is one. */
  after(index, places) {
    return this.order[this.order.indexOf(index) + places];
  }

  visit(index) {
    this.#visited.add(index);
    if (this.byConfidence) this.#sort();
  }

  async setOrder(byConfidence) {
    this.byConfidence = byConfidence;
    this.#visited.clear();
    this.#sort();
    if (byConfidence && !this.#polling) await this.#poll();
  }

  async #poll() {
    this.#polling = true;
    try {
      const { ratings } = await askJson(`folder/ratings?since=${this.confidences.size}`);
      for (const [index, confidence] of ratings) this.confidences.set(index, confidence);
      if (ratings.length) this.#sort();
      this.#polling = this.byConfidence && this.confidences.size < this.names.length;
    } catch {
      this.#polling = false; // the next edit will say that the server has stopped
    }
    if (this.#polling) setTimeout(() => this.#poll(), POLL_MILLISECONDS);
  }

  /** Images already seen keep their places at the top, so that new ratings never move one behind the user's back. */
  #sort() {
    this.order = [...this.names.keys()];
    if (this.byConfidence) {
      const rank = (index) => (this.annotated.has(index) ? 3 : (this.confidences.get(index) ?? 2));
      const unseen = this.order.filter((index) => !this.#visited.has(index));
      this.order = [...this.#visited, ...unseen.sort((a, b) => rank(a) - rank(b))];
    }
    this.dispatchEvent(new Event("change"));
  }
}
