// The picture with its outlines, zoomed and panned.

import { find } from "./elements.js";
import { Viewport } from "./viewport.js";

const COLOURS = ["#38bdf8", "#facc15", "#4ade80", "#f472b6", "#a78bfa", "#fb923c", "#2dd4bf", "#f87171"];
const ADDING = "#4ade80";
const REMOVING = "#f87171";

export const colourOf = (id) => COLOURS.at((id - 1) % COLOURS.length);

export class Stage extends Viewport {
  gesture = null; // the box or the stroke that is being dragged
  hidesOutlines = false;
  #picture = null;
  #frame = 0;
  #pen = find("#stage canvas").getContext("2d");

  constructor(session) {
    super(find("#stage"));
    this.session = session;
    session.addEventListener("change", () => this.#follow());
  }

  get shape() {
    return this.session.image?.state?.shape ?? [1, 1];
  }

  get isBrushing() {
    return ["paint", "erase"].includes(this.element.dataset.tool);
  }

  /** The id of the topmost object at a point of the image. */
  objectAt({ x, y }) {
    const { outlines } = this.session.image;
    const holds = ({ id }) =>
      outlines.has(id) && this.#pen.isPointInPath(outlines.get(id).outline.path(this.scale), x, y);
    return this.session.objects.findLast(holds)?.id;
  }

  redraw() {
    this.element.ariaBusy = true;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
      this.element.ariaBusy = this.session.isBusy;
      this.dispatchEvent(new Event("drawn"));
    });
  }

  #follow() {
    if (this.session.pending) this.hidesOutlines = false;
    const picture = this.session.image?.picture ?? null;
    if (picture !== this.#picture) {
      this.#picture = picture;
      find("#picture").replaceChildren(...(picture ? [picture] : []));
      this.fit();
    }
    this.redraw();
  }

  #draw() {
    const { scale } = this;
    const { x, y } = this.corner;
    this.place(find("#picture"));
    const pen = this.#pen;
    pen.canvas.width = this.element.clientWidth * devicePixelRatio;
    pen.canvas.height = this.element.clientHeight * devicePixelRatio;
    pen.setTransform(...[scale, 0, 0, scale, x, y].map((value) => value * devicePixelRatio));
    pen.lineJoin = pen.lineCap = "round";
    if (this.#picture && !this.hidesOutlines) this.#drawObjects();
    for (const mark of [...this.session.marks, this.gesture]) if (mark) this.#drawMark(mark);
    pen.resetTransform(); // `objectAt` tests points of the image
  }

  #drawObjects() {
    const { objects, active, preview, suggestion, image, category } = this.session;
    const shown = objects.map((object) => ({ ...object, outline: image.outlines.get(object.id)?.outline }));
    const chosen = preview ? (preview.object ?? Math.max(0, ...objects.map(({ id }) => id)) + 1) : active;
    if (preview?.object === null) shown.push({ id: chosen, category });
    const drawn = shown
      .map((object) => (preview && object.id === chosen ? { ...object, outline: preview.outline } : object))
      .filter(({ outline }) => outline?.top)
      .sort((a, b) => (a.id === chosen) - (b.id === chosen));
    for (const { id, outline } of drawn) this.#drawOutline(outline.path(this.scale), colourOf(id), id === chosen);
    if (!this.isBrushing) for (const object of drawn) this.#drawLabel(object);
    if (suggestion?.outline && !preview) this.#drawSuggestion(suggestion.outline.path(this.scale));
  }

  /** The rest of the picture is dimmed, and the figure keeps its own colours. */
  #drawSuggestion(path) {
    const outside = new Path2D(path);
    outside.rect(0, 0, this.shape[1], this.shape[0]);
    this.#pen.fillStyle = "#10121566";
    this.#pen.fill(outside, "evenodd");
    this.#drawOutline(path, null, true);
  }

  #drawLabel({ id, category, outline }) {
    const pen = this.#pen;
    const text = `${id} ${category.length > 24 ? `${category.slice(0, 23)}…` : category}`;
    pen.save();
    pen.translate(outline.top.x, outline.top.y);
    pen.scale(1 / this.scale, 1 / this.scale);
    Object.assign(pen, { font: "600 11px system-ui, sans-serif", textAlign: "center", fillStyle: colourOf(id) });
    const width = pen.measureText(text).width + 12;
    pen.beginPath();
    pen.roundRect(-width / 2, -20, width, 16, 8);
    pen.fill();
    pen.fillStyle = "#101215";
    pen.fillText(text, 0, -8);
    pen.restore();
  }

  /** A tinted shape or, with no colour, a dashed line round nothing. */
  #drawOutline(path, colour, isActive) {
    const pen = this.#pen;
    pen.fillStyle = colour ? colour + (isActive ? "38" : "22") : "transparent";
    pen.fill(path);
    if (isActive) {
      Object.assign(pen, { strokeStyle: "#000000a0", lineWidth: 4 / this.scale });
      pen.stroke(path);
    }
    Object.assign(pen, { strokeStyle: colour ?? "white", lineWidth: (isActive ? 2 : 1.5) / this.scale });
    pen.setLineDash(colour ? [] : [7 / this.scale, 6 / this.scale]);
    pen.stroke(path);
    pen.setLineDash([]);
  }

  #drawMark({ kind, points, size }) {
    const pen = this.#pen;
    const [first, last, path] = [points[0], points.at(-1), new Path2D()];
    const colour = kind === "remove" || kind === "erase" ? REMOVING : ADDING;
    if (kind === "box") {
      path.rect(first.x, first.y, last.x - first.x, last.y - first.y);
      this.#drawOutline(path, null, true);
    } else if (size) {
      for (const { x, y } of [first, ...points]) path.lineTo(Math.floor(x) + 0.5, Math.floor(y) + 0.5);
      path.lineTo(Math.floor(last.x) + 0.501, Math.floor(last.y) + 0.5); // a line of no length is not drawn
      Object.assign(pen, { strokeStyle: `${colour}99`, lineWidth: size });
      pen.stroke(path);
    } else {
      path.arc(first.x, first.y, 5 / this.scale, 0, 2 * Math.PI);
      this.#drawOutline(path, colour, true);
    }
  }
}
