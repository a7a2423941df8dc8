// An object's outline, as paths with no more points than the zoom can show.

export class Outline {
  #paths = new Map();

  /** Each ring is x, y, x, y... in pixels of the image, and the largest comes first. */
  constructor(rings) {
    this.rings = rings;
    this.top = null; // the largest ring's highest point
    const [largest = []] = rings;
    for (let at = 0; at < largest.length; at += 2) {
      if (!this.top || largest[at + 1] < this.top.y) this.top = { x: largest[at], y: largest[at + 1] };
    }
  }

  /** The path to draw when one pixel of the image covers `scale` pixels of the screen. */
  path(scale) {
    const spacing = scale > 2 ? 0 : 2 ** Math.ceil(-Math.log2(scale));
    if (!this.#paths.has(spacing)) this.#paths.set(spacing, this.#trace(spacing));
    return this.#paths.get(spacing);
  }

  #trace(spacing) {
    const path = new Path2D();
    for (const ring of this.rings) {
      let [x, y] = ring;
      path.moveTo(x, y);
      for (let at = 2; at < ring.length; at += 2) {
        if (at > 2 && Math.hypot(ring[at] - x, ring[at + 1] - y) < spacing) continue; // a speck keeps one side
        [x, y] = [ring[at], ring[at + 1]];
        path.lineTo(x, y);
      }
      path.closePath();
    }
    return path;
  }
}
