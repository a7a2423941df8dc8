/** Gathers the bytes of a `ReadableStream` in the background. */
export class Arrivals {
  hasEnded = false; // as of the latest `after`
  #chunks = [];
  #nSeen = 0;

  constructor(stream) {
    this.reader = stream.getReader();
    this.end = this.#readAll().then(() => true);
    this.end.catch(() => {}); // `after` reports it
  }

  /** All bytes so far: at the stream's end, or after the first pause in which some have come. */
  async after(milliseconds) {
    do {
      let timer;
      const pause = new Promise((resolve) => {
        timer = setTimeout(resolve, milliseconds, false);
      });
      this.hasEnded = await Promise.race([this.end, pause]).finally(() => clearTimeout(timer));
    } while (!this.hasEnded && this.#chunks.length === this.#nSeen);
    this.#nSeen = this.#chunks.length;
    const bytes = new Uint8Array(this.#chunks.reduce((length, chunk) => length + chunk.length, 0));
    let filled = 0;
    for (const chunk of this.#chunks) {
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    return bytes;
  }

  cancel() {
    this.reader.cancel().catch(() => {}); // a stream that has failed is closed already
  }

  async #readAll() {
    for (let chunk = await this.reader.read(); !chunk.done; chunk = await this.reader.read())
      this.#chunks.push(chunk.value);
  }
}
