// The picture with its regions' outlines, which the mouse and fingers zoom and pan.

import { find } from "../../annotation/page/interface/elements.js";
import { Viewport } from "../../annotation/page/interface/viewport.js";

/** As the pixels of an ImageData, in a little-endian machine's 32 bits: alpha, blue, green and red. */
const [OUTLINE, TINT] = [0xe615ccfa, 0x55f8bd38];

export class Stage extends Viewport {
  layout = null; // of the upright picture
  regions = null; // of each pixel, while their outlines are shown
  pixel = null; // under the pointer: its `row`, `column`, and `index` in the image
  #pen = find("#stage canvas").getContext("2d");
  #pointers = new Map();
  #frame = 0;

  constructor() {
    super(find("#stage"));
    const on = (type, listener) => this.element.addEventListener(type, listener, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : event.ctrlKey ? 0.01 : 0.002)), event);
    });
    on("dblclick", (event) => (Math.abs(this.scale - 1) < 1e-6 ? this.fit() : this.zoom(1 / this.scale, event)));
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.element.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
      this.#probe(event);
    });
    on("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    on("pointermove", (event) => this.#move(event));
    on("pointerleave", ({ pointerType }) => {
      if (pointerType === "mouse") this.pixel = null; // a finger's pixel stays, to be read
      this.redraw();
    });
  }

  get shape() {
    return this.layout ? [this.layout.height, this.layout.width] : [1, 1];
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.place(find("#picture"));
      this.element.style.setProperty("--chequer", `${20 / this.scale}px`);
      this.#drawOutlines();
      this.dispatchEvent(new Event("drawn"));
    });
  }

  /** One pointer drags the picture. With two, each zooms about the other. */
  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== before);
    const reach = ({ clientX, clientY }) => Math.max(Math.hypot(clientX - other.clientX, clientY - other.clientY), 1);
    if (before && other) this.zoom(reach(event) / reach(before), other);
    else if (before) this.pan(event.clientX - before.clientX, event.clientY - before.clientY);
    if (before) this.#pointers.set(event.pointerId, event);
    this.#probe(event);
  }

  #probe(event) {
    if (!this.layout) return;
    const { height, width, first, rowStep, columnStep } = this.layout;
    const { x, y } = this.locate(event);
    const [row, column] = [Math.floor(y), Math.floor(x)];
    const isInside = row >= 0 && column >= 0 && row < height && column < width;
    this.pixel = isInside ? { row, column, index: first + row * rowStep + column * columnStep } : null;
    this.redraw();
  }

  /** Mark the screen's pixels whose region differs from a neighbour's, so outlines stay thin at any zoom. */
  #drawOutlines() {
    const { canvas } = this.#pen;
    const { regions, layout } = this;
    canvas.hidden = !regions;
    if (!regions) return;
    const width = Math.max(Math.round(this.element.clientWidth * devicePixelRatio), 1);
    const height = Math.max(Math.round(this.element.clientHeight * devicePixelRatio), 1);
    const sources = (length, corner, side) =>
      Int32Array.from({ length }, (_, k) => {
        const source = Math.floor(((k + 0.5) / devicePixelRatio - corner) / this.scale);
        return source < side ? source : -1;
      });
    const [rows, columns] = [
      sources(height, this.corner.y, layout.height),
      sources(width, this.corner.x, layout.width),
    ];
    const chosen = this.pixel ? regions[this.pixel.index] : -1;
    const overlay = new ImageData(width, height);
    const [colours, above] = [new Uint32Array(overlay.data.buffer), new Int32Array(width).fill(-1)];
    for (let y = 0; y < height; y++) {
      const start = layout.first + rows[y] * layout.rowStep;
      for (let x = 0, left = -1; x < width && rows[y] >= 0; x++) {
        if (columns[x] < 0) continue;
        const region = regions[start + columns[x] * layout.columnStep];
        const isOutline = (left >= 0 && left !== region) || (above[x] >= 0 && above[x] !== region);
        colours[y * width + x] = isOutline ? OUTLINE : region === chosen ? TINT : 0;
        left = above[x] = region;
      }
    }
    Object.assign(canvas, { width, height });
    this.#pen.putImageData(overlay, 0, 0);
  }
}
