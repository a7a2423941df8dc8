// Builds the page from its parts, and says what each button does.

import { offerDownloads } from "./interface/downloads.js";
import { find, notify } from "./interface/elements.js";
import { Gestures } from "./interface/gestures.js";
import { showImageList } from "./interface/image-list.js";
import { listenToKeys } from "./interface/keyboard.js";
import { showPanels } from "./interface/panels.js";
import { Stage } from "./interface/stage.js";
import { Folder } from "./state/folder.js";
import { askJson } from "./state/server.js";
import { Session } from "./state/session.js";

const listing = await askJson("folder/images");
const folder = new Folder(listing);
await folder.setOrder(listing.leastConfidentFirst);
const session = new Session(folder);
const stage = new Stage(session);
const gestures = new Gestures(session, stage);

const edit = (kind) => () => session.edit(() => ({ kind }));
const onSuggestion = (kind) => () => session.edit(() => session.suggestion && { kind });
const clicks = {
  "#previous": () => session.open(folder.after(session.wanted, -1)),
  "#next": () => session.open(folder.after(session.wanted, 1)),
  "#undo": edit("undo"),
  "#redo": edit("redo"),
  "#keep": edit("keep"),
  "#restart": edit("restart"),
  "#accept": onSuggestion("accept"),
  "#dismiss": onSuggestion("delete"),
  "#new": () => session.select(() => null),
  "#zoom-in": () => stage.zoom(1.5),
  "#zoom-out": () => stage.zoom(1 / 1.5),
  "#fit": () => stage.fit(),
  "#notice button": () => notify(),
  "#hide": () => {
    stage.hidesOutlines = !stage.hidesOutlines;
    stage.redraw();
  },
  "#by-confidence": async ({ target }) => {
    await folder.setOrder(target.checked);
    if (folder.byConfidence) session.open(folder.start);
  },
};
for (const [selector, listener] of Object.entries(clicks)) find(selector).onclick = listener;

const category = find("#category");
category.onchange = () => category.value.trim() && session.setCategory(category.value.trim());
category.onblur = () => stage.redraw();
category.onkeydown = ({ key, isComposing }) => {
  if (key === "Escape") category.value = session.activeObject?.category ?? session.category;
  if ((key === "Enter" || key === "Escape") && !isComposing) category.blur();
};

let prepared = null;

/** A saved or painted object needs a close-up before its first click. Have it taken while the user aims. */
function prepareActiveObject() {
  const digest = session.activeObject?.digest;
  if (!digest || digest === prepared || session.isBusy || gestures.tool !== "select") return;
  prepared = digest;
  askJson(`images/${session.image.index}/outlines/${digest}/prepare`, {}).catch(() => {}); // a click would say why
}

function show() {
  showPanels(session, stage, gestures);
  if (location.hash !== `#${session.wanted + 1}`) history.replaceState(null, "", `#${session.wanted + 1}`);
  prepareActiveObject();
}

session.addEventListener("change", show);
stage.addEventListener("drawn", show);
session.addEventListener("notice", ({ detail }) => notify(detail ?? ""));
addEventListener("focus", () => session.refresh());
addEventListener("beforeunload", (event) => session.pending && event.preventDefault());
showImageList(session);
offerDownloads(session);
listenToKeys(session, gestures);

const reloadedAt = Number(location.hash.slice(1)) - 1;
session.open(reloadedAt in folder.names ? reloadedAt : folder.start);
