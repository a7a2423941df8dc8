// Zooming and panning a picture inside an element. The viewer's page uses this too.

const MARGIN = 22; // round a fitted picture
const MAX_SCALE = 64;

/** A subclass gives the picture's `shape`, and a `redraw()` that calls `place`. */
export class Viewport extends EventTarget {
  scale = 1; // screen pixels to one of the image
  corner = { x: 0, y: 0 };
  #isFitted = true;

  constructor(element) {
    super();
    this.element = element;
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.redraw())).observe(element);
  }

  /** Where a pointer is in the image, measured from its corner. */
  locate({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: (clientX - left - this.corner.x) / this.scale, y: (clientY - top - this.corner.y) / this.scale };
  }

  fit() {
    this.scale = this.#fittingScale();
    const { clientWidth, clientHeight } = this.element;
    const [rows, cols] = this.shape;
    this.corner = { x: (clientWidth - cols * this.scale) / 2, y: (clientHeight - rows * this.scale) / 2 };
    this.#isFitted = true;
    this.redraw();
  }

  /** Zoom about a pointer, or else about the middle. */
  zoom(factor, pointer) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const { x, y } = this.locate(pointer ?? { clientX: left + width / 2, clientY: top + height / 2 });
    const before = this.scale;
    this.scale = Math.min(Math.max(before * factor, Math.min(this.#fittingScale() / 2, 1)), MAX_SCALE);
    this.pan(x * (before - this.scale), y * (before - this.scale));
  }

  /** Move the picture, but never out of sight. */
  pan(right, down) {
    const kept = (corner, side, room) => Math.min(Math.max(corner, 2 * MARGIN - side * this.scale), room - 2 * MARGIN);
    this.corner = {
      x: kept(this.corner.x + right, this.shape[1], this.element.clientWidth),
      y: kept(this.corner.y + down, this.shape[0], this.element.clientHeight),
    };
    this.#isFitted = false;
    this.redraw();
  }

  /** Put the element that holds the picture where it belongs. */
  place(picture) {
    const { scale, shape } = this;
    const { x, y } = this.corner;
    Object.assign(picture.style, {
      width: `${shape[1]}px`,
      height: `${shape[0]}px`,
      transform: `translate(${x}px, ${y}px) scale(${scale})`,
      imageRendering: scale >= 4 ? "pixelated" : "auto",
    });
  }

  #fittingScale() {
    const room = (side) => Math.max(side - 2 * MARGIN, 1);
    const [rows, cols] = this.shape;
    return Math.min(room(this.element.clientWidth) / cols, room(this.element.clientHeight) / rows, MAX_SCALE);
  }
}
