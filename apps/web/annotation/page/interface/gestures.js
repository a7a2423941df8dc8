// What the pointer does on the stage: clicks, boxes, strokes, panning and zooming.

import { find, findAll } from "./elements.js";

const DRAG = 12; // screen pixels: a pointer that strays less has clicked
const BRUSH_SIZES = [1, 3, 5, 7, 9, 13, 17, 25, 35, 49, 69, 99, 141, 201, 283, 401];

const pixelAt = ({ x, y }) => [Math.floor(y), Math.floor(x)];

export class Gestures {
  tool = "select";
  #holdsSpace = false;
  #drag = null;
  #pointer = null;

  constructor(session, stage) {
    Object.assign(this, { session, stage });
    const on = (type, listener) => stage.element.addEventListener(type, listener, { passive: false });
    on("pointerdown", (event) => this.#begin(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", () => this.#end());
    on("pointercancel", () => this.cancel());
    on("pointerleave", () => this.#showNib(null));
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch comes as Ctrl
      stage.zoom(Math.exp(-Math.max(-300, Math.min(pixels, 300)) / 400), event);
    });
    stage.addEventListener("drawn", () => this.#showNib(this.#pointer));
    find("#brush-size").oninput = () => this.#showTool();
    for (const button of findAll("button[data-tool]")) button.onclick = () => this.use(button.dataset.tool);
    this.#showTool();
  }

  get isDragging() {
    return this.#drag !== null;
  }

  get #size() {
    return BRUSH_SIZES[find("#brush-size").valueAsNumber];
  }

  get #toolInHand() {
    return this.#holdsSpace ? "pan" : this.tool;
  }

  use(tool) {
    this.tool = tool;
    this.#showTool();
  }

  holdSpace(isHeld) {
    this.#holdsSpace = isHeld;
    this.#showTool();
  }

  resizeBrush(steps) {
    find("#brush-size").stepUp(steps);
    this.#showTool();
  }

  cancel() {
    this.#drag = this.stage.gesture = null;
    this.stage.redraw();
  }

  #begin(event) {
    if (this.#drag || event.button > 2) return;
    document.activeElement.blur(); // a class that is being typed belongs to the object before this click
    const tool = event.button === 1 ? "pan" : this.#toolInHand;
    if (tool !== "pan" && !this.session.isEditable) return;
    const isReversed = event.button === 2 || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    const kinds = { select: ["add", "remove"], paint: ["paint", "erase"], erase: ["erase", "paint"], pan: [] };
    const kind = kinds[tool][Number(isReversed)] ?? "pan";
    const size = tool === "paint" || tool === "erase" ? this.#size : undefined;
    this.#drag = { kind, size, points: [this.stage.locate(event)], from: event, latest: event };
    this.stage.element.setPointerCapture(event.pointerId);
    this.#move(event);
  }

  #move(event) {
    this.#showNib(event);
    const drag = this.#drag;
    if (drag?.from.pointerId !== event.pointerId) return;
    const moved = (since) => [event.clientX - since.clientX, event.clientY - since.clientY];
    if (drag.kind === "add" && Math.hypot(...moved(drag.from)) > DRAG) drag.kind = "box";
    if (drag.kind === "pan") this.stage.pan(...moved(drag.latest));
    else if (drag.kind === "box" || drag.size) {
      drag.points.push(this.stage.locate(event));
      this.stage.gesture = drag;
      this.stage.redraw();
    }
    drag.latest = event;
  }

  #end() {
    const drag = this.#drag;
    this.cancel();
    if (!drag || drag.kind === "pan" || !this.session.isEditable) return;
    const where = this.#placeOf(drag);
    if (where) this.session.edit(() => ({ kind: drag.kind, size: drag.size, where, object: this.#target(drag) }), drag);
  }

  /** A gesture in (row, col), as closure takes it, or nothing if it misses the image. */
  #placeOf({ kind, points, size }) {
    const [rows, cols] = this.stage.shape;
    const corners = kind === "box" ? [points[0], points.at(-1)] : points;
    const [ys, xs, reach] = [corners.map(({ y }) => y), corners.map(({ x }) => x), (size ?? 0) / 2];
    const [top, left, bottom, right] = [Math.min(...ys), Math.min(...xs), Math.max(...ys), Math.max(...xs)];
    if (bottom < -reach || right < -reach || top >= rows + reach || left >= cols + reach) return null;
    if (kind === "box") return [Math.floor(top), Math.floor(left), Math.floor(bottom) + 1, Math.floor(right) + 1];
    return size ? points.map(pixelAt) : pixelAt(points[0]);
  }

  /** A box is always a new object. With none selected, removing and erasing act on the first object that they meet. */
  #target({ kind, points }) {
    if (kind === "box") return null;
    if (this.session.active !== null || kind === "add" || kind === "paint") return this.session.active;
    const met = points.find((point) => this.stage.objectAt(point) !== undefined);
    return met ? this.stage.objectAt(met) : null;
  }

  #showTool() {
    this.stage.element.dataset.tool = this.#toolInHand;
    for (const button of findAll("button[data-tool]")) button.ariaPressed = button.dataset.tool === this.#toolInHand;
    find("#brush").hidden = this.tool !== "paint" && this.tool !== "erase";
    find("#brush output").textContent = `${this.#size} px`;
    this.stage.redraw();
  }

  #showNib(pointer) {
    this.#pointer = pointer;
    const nib = find("#nib");
    nib.hidden = !pointer || !this.stage.isBrushing;
    if (nib.hidden) return;
    const { left, top } = this.stage.element.getBoundingClientRect();
    const width = `${this.#size * this.stage.scale}px`;
    Object.assign(nib.style, { left: `${pointer.clientX - left}px`, top: `${pointer.clientY - top}px` });
    Object.assign(nib.style, { width, height: width });
  }
}
