// The open image and its objects. Whatever the user does goes through one queue, so that it happens in order.

import { loadPicture, loadSuggestion, oneAtATime } from "./loading.js";
import { Outline } from "./outline.js";
import { askJson, messages } from "./server.js";

export class Session extends EventTarget {
  wanted = null; // the image that the user has stepped to
  image = null; // the one that is shown: {index, state, picture, outlines, analysis, error}
  active = null; // the id of the object that clicks correct; with none, a click starts a new one
  category = "object"; // of the next new object
  categories = [];
  preview = null; // the quick outline of the edit that is under way
  marks = []; // clicks, boxes and strokes whose exact outline has not come yet
  pending = 0; // edits that are not saved yet
  failed = false; // whether the last edit was not saved
  #queue = Promise.resolve();
  #failures = 0;

  constructor(folder) {
    super();
    this.folder = folder;
    folder.addEventListener("change", () => this.#changed());
  }

  get objects() {
    return this.image?.state?.objects ?? [];
  }

  get activeObject() {
    return this.objects.find((object) => object.id === this.active);
  }

  get isEditable() {
    return this.image?.index === this.wanted && !this.image.error && !this.image.state.outdated;
  }

  /** The automatic figure, as long as nothing is saved for the image. */
  get suggestion() {
    return this.image?.state?.annotated === false ? this.image.analysis : null;
  }

  /** Whether something that will be shown is still on its way. */
  get isBusy() {
    if (this.image?.index !== this.wanted || this.pending) return true;
    return this.isEditable && (!this.image.analysis || (!this.failed && this.#inexact() !== undefined));
  }

  open(index) {
    if (index === undefined) return;
    this.wanted = index;
    if (!this.pending) this.#notify();
    this.folder.visit(index);
    this.#enqueue(() => this.wanted === index && this.image?.index !== index && this.#load(index));
  }

  /** Catch up with what another tab or program has changed. */
  refresh() {
    this.#enqueue(() => this.image?.index === this.wanted && this.#load(this.wanted));
  }

  /** Select the object whose id `choose` gives once the earlier edits are done, or none. */
  select(choose) {
    this.#enqueue(() => {
      this.active = choose() ?? null;
    });
  }

  setCategory(category) {
    this.#enqueue(() => {
      this.category = category;
    });
    this.edit(() => this.activeObject && { kind: "rename" });
  }

  /** Send the action, if any, that `describe` gives once the earlier edits are done. */
  edit(describe, mark = null) {
    const [index, failures] = [this.wanted, this.#failures];
    if (mark) this.marks.push(mark);
    this.pending += 1;
    this.#enqueue(async () => {
      // An edit that was made on top of a failed one would not do what the user meant.
      const action = failures === this.#failures && this.image?.index === index && !this.image.error && describe();
      if (action) await this.#send(action);
      if (mark && !(action && mark.size)) this.marks = this.marks.filter((other) => other !== mark);
      this.pending -= 1;
    });
  }

  /** Resolves once all that the user has done so far is saved. */
  idle() {
    return this.#queue;
  }

  #enqueue(task) {
    this.#changed();
    this.#queue = this.#queue
      .then(task)
      .catch(reportError)
      .then(() => this.#changed());
  }

  #notify(text) {
    this.dispatchEvent(new CustomEvent("notice", { detail: text }));
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
    this.#sharpen();
    this.#lookAhead();
  }

  async #load(index) {
    const isNew = this.image?.index !== index;
    try {
      const state = await askJson(`images/${index}/state`);
      const picture = await loadPicture(index, state.sha256);
      if (isNew || state.sha256 !== this.image.state?.sha256) {
        this.image = { index, picture, outlines: new Map() };
        [this.active, this.marks] = [null, []];
      }
      if (isNew) this.failed = false;
      this.#adopt(state);
      this.folder.failed.delete(index);
    } catch (error) {
      if (isNew || this.image.error) this.#fail(index, error);
    }
  }

  #fail(index, error) {
    this.image = { index, error: error.message };
    this.folder.failed.add(index);
  }

  async #send(action) {
    const { index, state, outlines } = this.image;
    const request = { revision: state.revision, object: this.active, category: this.category, ...action };
    try {
      for await (const message of messages(`images/${index}/edits`, request)) {
        if (message.preview) this.preview = { object: request.object, outline: new Outline(message.preview) };
        else {
          const known = state.objects.map((object) => JSON.stringify(object));
          const changed = message.state.objects.find((object) => !known.includes(JSON.stringify(object)));
          const standIn = this.preview?.outline ?? (action.kind === "accept" && this.suggestion?.outline);
          if (changed && standIn) outlines.set(changed.id, { outline: standIn });
          if (changed && action.kind !== "keep") this.active = changed.id;
          this.preview = null;
          this.#adopt(message.state);
        }
        this.#changed();
      }
      if (this.failed) this.#notify();
      this.failed = false;
    } catch (error) {
      this.#failures += 1;
      [this.failed, this.preview, this.marks] = [true, null, []];
      this.#notify(`Not saved: ${error.message}.`);
      await this.#load(index);
    }
  }

  #adopt(state) {
    const { index, outlines } = this.image;
    this.image.state = state;
    if (!this.activeObject) this.active = null;
    for (const id of outlines.keys()) if (!state.objects.some((object) => object.id === id)) outlines.delete(id);
    this.folder.annotated[state.annotated ? "add" : "delete"](index);
    const kept = this.categories.filter((category) => state.categories.includes(category));
    this.categories = [...new Set([...kept, ...state.categories])]; // new ones last, so the others keep their keys
  }

  #inexact() {
    return this.objects.find(({ id, digest }) => this.image.outlines.get(id)?.digest !== digest);
  }

  /** Between edits, replace quick outlines and strokes by the outlines of what was saved. */
  #sharpen = oneAtATime(async () => {
    const [image, object] = [this.image, this.#inexact()];
    if (this.pending || !(object || this.marks.length)) return;
    if (object) {
      const { rings, error } = await askJson(`images/${image.index}/outlines/${object.digest}`).catch((error) => ({
        rings: [],
        error,
      }));
      if (this.pending || !this.objects.includes(object)) return this.#changed();
      if (error) this.#notify(`Object ${object.id} cannot be drawn: ${error.message}.`);
      image.outlines.set(object.id, { digest: object.digest, outline: new Outline(rings) });
    }
    if (!this.#inexact()) this.marks = [];
    this.#changed();
  });

  /** Have this image analysed, and then the next. One at a time, so that holding an arrow key piles up no work. */
  #lookAhead = oneAtATime(async () => {
    const { image } = this;
    if (image?.index !== this.wanted) return;
    if (image.state && !image.analysis) {
      try {
        image.analysis = await loadSuggestion(image.index, image.state.sha256);
      } catch (error) {
        if (this.image === image) this.#fail(image.index, error);
      }
      return this.#changed();
    }
    const next = this.folder.after(image.index, 1);
    if (next === undefined || next === image.next || this.pending) return;
    image.next = next;
    try {
      const { sha256 } = await askJson(`images/${next}/state`);
      await loadPicture(next, sha256);
      if (this.wanted === image.index) await loadSuggestion(next, sha256);
    } catch {
      // The fault is shown when that image is opened.
    }
  });
}
