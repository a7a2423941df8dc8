// The viewer: one file, which the document holds, in three views.

import { find, findAll, make } from "../../annotation/page/interface/elements.js";
import { readMeaning } from "../../decoder/picture/meaning.js";
import { uprightLayout } from "../../decoder/picture/orientation.js";
import { toPicture } from "../../decoder/picture/picture.js";
import { toPng } from "../../decoder/picture/png.js";
import { runJob } from "../../element/jobs.js";
import { factsOfFile, factsOfPixel, list, rounded } from "./facts.js";
import { Stage } from "./stage.js";

const HINTS = {
  picture: "The picture, decoded here in your browser. See Regions and Quadratics for how the file describes it.",
  regions: "The file cuts the picture into these superpixels, and stores their outlines.",
  quadratics: "Each region painted with one quadratic for each colour. The rest of the file adds the detail.",
  undivided: "This whole picture is one region. The encoder draws outlines only where they pay for their bytes.",
  exact: "The picture, decoded here in your browser. The file stores its samples directly, so it has no regions.",
};

const pristine = `<!doctype html>\n${document.documentElement.outerHTML}`; // before anything here changes it
const { name, maxPixels, base64 } = JSON.parse(find("#file").textContent);
const bytes = fromBase64(base64);
const stage = new Stage();
const chosen = { view: "picture", band: null, stretch: null };
const shown = { image: null, model: null, nRenders: 0 };

function fromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, k) => characters.charCodeAt(k));
}

/** A function whose result is kept for as long as its arguments stay the same. */
function remembered(compute) {
  let latest;
  return (...given) => {
    if (latest?.key !== JSON.stringify(given)) latest = { key: JSON.stringify(given), result: compute(...given) };
    return latest.result;
  };
}

const decoded = remembered(() => runJob("decode", bytes, { maxPixels }));
const regions = remembered(() => runJob("readRegions", bytes, { maxPixels }));
const quadratics = remembered(() => runJob("decode", bytes, { maxPixels, quadraticsOnly: true }));
const wholePicture = remembered(async (options) => draw(await decoded(), options));
const quadraticsPicture = remembered(async (options) => draw(await quadratics(), options));

async function draw(image, options) {
  const picture = await toPicture(image, options);
  const element = make("img", { src: URL.createObjectURL(toPng(picture)), alt: name, draggable: false });
  await element.decode();
  URL.revokeObjectURL(element.src);
  return { image, element, range: picture.range };
}

/** Show what is chosen, unless something else is chosen meanwhile. */
async function render() {
  const [{ view, band, stretch }, number] = [chosen, ++shown.nRenders];
  stage.element.ariaBusy = true;
  find("#hint").textContent = "Decoding…";
  for (const button of findAll("[data-view]")) button.ariaPressed = button.dataset.view === view;
  const whole = await wholePicture({ band, stretch });
  const { range } = whole;
  const { image, element } = view === "quadratics" ? await quadraticsPicture({ band, stretch: range ?? false }) : whole;
  const model = view === "regions" ? await regions() : null;
  if (number !== shown.nRenders) return;
  shown.image = image;
  const isUndivided = model?.labels.length === 1;
  stage.regions = isUndivided ? null : model?.regions;
  stage.redraw();
  find("#picture").replaceChildren(element);
  find("#hint").textContent = HINTS[!image.hasRegions ? "exact" : isUndivided ? "undivided" : view];
  find("#stretch").checked = range !== null;
  find("#range").textContent = range ? `Black is ${rounded(range[0])}, and white is ${rounded(range[1])}.` : "";
  requestAnimationFrame(() => {
    stage.element.ariaBusy = number !== shown.nRenders;
  });
}

function report(error) {
  Object.assign(find("#problem"), { textContent: error.message.replace("maxPixels", "--max-pixels"), hidden: false });
  find("#hint").textContent = "";
  stage.element.ariaBusy = false;
}

function choose(change) {
  Object.assign(chosen, change);
  render().catch(report);
}

function offerBands(image, { model, palette }) {
  const n = image.bands - image.hasAlpha;
  const together = model === "CMYK" || palette || n === 3 ? "the colours" : n > 3 ? "bands 0 to 2 as RGB" : "band 0";
  const bands = Array.from({ length: n }, (_, band) => new Option(`band ${band} alone`, band));
  find("#band").replaceChildren(new Option(together, ""), ...bands);
  find("#band-choice").hidden = n === 1;
}

function save(content, type, download) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  make("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function connectControls() {
  for (const button of findAll("[data-view]")) button.onclick = () => choose({ view: button.dataset.view });
  find("#band").onchange = ({ target }) => choose({ band: target.value ? Number(target.value) : null });
  find("#stretch").onchange = ({ target }) => choose({ stretch: target.checked });
  find("#zoom-in").onclick = () => stage.zoom(Math.SQRT2);
  find("#zoom-out").onclick = () => stage.zoom(Math.SQRT1_2);
  find("#fit").onclick = () => stage.fit();
  find("#save-file").onclick = () => save(bytes, "application/octet-stream", name);
  find("#save-page").onclick = () => save(pristine, "text/html", `${name.replace(/\.sspx$/i, "")}.html`);
  addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
    if (ctrlKey || metaKey || altKey || target === find("#band")) return;
    const button = findAll("[data-keys]").find(({ dataset }) => dataset.keys.split(" ").includes(key.toLowerCase()));
    button?.click();
  });
  stage.addEventListener("drawn", () => {
    find("#fit").textContent = stage.layout ? `${Math.round(100 * stage.scale)}%` : "Fit";
    list(find("#probe"), factsOfPixel(shown.image, shown.model, shown.image && stage.pixel));
  });
}

async function start() {
  document.title = `${name} – sspx view`;
  find("#name").textContent = name;
  find("#hint").textContent = "Decoding…";
  connectControls();
  const image = await decoded();
  const meaning = await readMeaning(image);
  const listFacts = () => list(find("#facts"), factsOfFile(image, meaning, stage.shape, bytes.length, shown.model));
  stage.layout = uprightLayout(image);
  stage.fit();
  listFacts();
  offerBands(image, meaning);
  find("#stretch").disabled = false;
  for (const button of findAll("[data-view]")) button.disabled = !image.hasRegions && button.dataset.view !== "picture";
  await render();
  if (image.hasRegions) shown.model = await regions();
  listFacts();
}

start().catch(report);
