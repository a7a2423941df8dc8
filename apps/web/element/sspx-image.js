// <sspx-image src="photo.sspx" alt="…">: an .sspx file in any page. docs/browser.md is its manual.

import { runJob } from "./jobs.js";

const STYLE = new CSSStyleSheet();
STYLE.replaceSync(`
  :host { display: inline-grid; grid-template: minmax(0, 1fr) / minmax(0, 1fr); }
  :host([hidden]), [hidden] { display: none; }
  img, p { grid-area: 1 / 1; }
  img { width: 100%; height: 100%; object-fit: inherit; object-position: inherit; border-radius: inherit; }
  p {
    align-self: end; margin: 0; padding: 0.6em 0.9em; border: 1px solid #d97706; border-radius: 6px;
    background: #fffbeb; color: #451a03; font: 14px / 1.4 system-ui, sans-serif; overflow-wrap: anywhere;
  }
`);

export class SspxImage extends HTMLElement {
  static observedAttributes = ["src", "alt", "max-pixels"];
  error = null; // why the file is not shown, or not whole
  #image = Object.assign(document.createElement("img"), { part: "image", hidden: true });
  #message = Object.assign(document.createElement("p"), { part: "message", hidden: true });
  #request = null; // the address and the limit that are shown, or being loaded
  #loading = new AbortController();

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [STYLE];
    root.append(this.#image, this.#message);
    for (const name of ["src", "alt"]) {
      if (!Object.hasOwn(this, name)) continue; // it was set before this class was defined
      const value = this[name];
      delete this[name];
      queueMicrotask(() => this.setAttribute(name, value));
    }
  }

  get src() {
    return this.getAttribute("src") ?? "";
  }

  set src(address) {
    this.setAttribute("src", address);
  }

  get alt() {
    return this.getAttribute("alt") ?? "";
  }

  set alt(text) {
    this.setAttribute("alt", text);
  }

  connectedCallback() {
    this.attributeChangedCallback();
  }

  disconnectedCallback() {
    this.attributeChangedCallback();
  }

  /** It acts once a script has made all its changes, so an element that is only moved loads nothing again. */
  attributeChangedCallback() {
    queueMicrotask(() => {
      const [src, limit] = [this.isConnected ? this.src : "", this.getAttribute("max-pixels")];
      if (this.#request !== `${limit} ${src}`) this.#load(src, Number(limit) || undefined);
      this.#request = `${limit} ${src}`;
      this.#describe();
    });
  }

  async #load(src, maxPixels) {
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    this.error = null;
    this.#show(null);
    this.removeAttribute("state");
    if (!src) return;
    this.setAttribute("state", "loading");
    try {
      await runJob(
        "show",
        new URL(src, this.baseURI).href,
        { maxPixels },
        { signal, onResult: (png) => this.#show(png) },
      );
      await this.#image.decode();
    } catch (error) {
      if (!signal.aborted) this.error = error;
    }
    if (signal.aborted) return;
    this.#describe();
    this.setAttribute("state", this.error ? "error" : "ready");
    this.dispatchEvent(new Event(this.error ? "error" : "load"));
  }

  #show(png) {
    URL.revokeObjectURL(this.#image.src);
    if (png) this.#image.src = URL.createObjectURL(png);
    else this.#image.removeAttribute("src");
    this.#image.hidden = !png;
  }

  #describe() {
    this.#image.alt = this.alt;
    this.#message.hidden = !this.error;
    this.#message.textContent = this.error ? [this.alt, this.error.message].filter(Boolean).join(" — ") : "";
  }
}

if (!customElements.get("sspx-image")) customElements.define("sspx-image", SspxImage);
