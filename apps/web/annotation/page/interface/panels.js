// The header, the panel of objects and classes, and the line that says what to do next.

import { fill, find, make } from "./elements.js";
import { colourOf } from "./stage.js";

const CLASS_BUTTONS = 9; // one for each digit; the text field completes all the classes

export function showPanels(session, stage, gestures) {
  showHeader(session);
  showObjects(session);
  showCategories(session);
  showProblem(session);
  const state = session.image?.state;
  find("#undo").disabled = !(session.isEditable && (state.canUndo || session.pending));
  find("#redo").disabled = !(session.isEditable && (state.canRedo || session.pending));
  find("#hide").ariaPressed = stage.hidesOutlines;
  find("#fit").textContent = state ? `${Math.round(100 * stage.scale)}%` : "Fit";
  find("#hint").textContent = hint(session, gestures.tool);
}

function showHeader({ folder, wanted, image, pending, preview, failed }) {
  const state = image?.index === wanted ? image.state : null;
  document.title = `${folder.names[wanted]} · sspx annotate`;
  find("#name").textContent = folder.names[wanted];
  find("#size").textContent = state ? `${state.shape[1]} × ${state.shape[0]}` : "";
  find("#position").textContent = `${folder.order.indexOf(wanted) + 1} / ${folder.names.length}`;
  find("#previous").disabled = folder.after(wanted, -1) === undefined;
  find("#next").disabled = folder.after(wanted, 1) === undefined;

  let [kind, text] = ["", ""];
  if (pending) [kind, text] = preview ? ["saving", "Saving…"] : ["working", "Working…"];
  else if (failed) [kind, text] = ["failed", "The last step was not saved"];
  else if (state?.annotated) [kind, text] = ["saved", "Saved"];
  const status = find("#status");
  fill(status, text, () => [text]);
  status.dataset.kind = kind;
  status.title = `Saved in ${folder.home}`;
}

function showObjects(session) {
  const { objects, active, suggestion, isEditable } = session;
  const row = ({ id, category }) => {
    const number = make("b", {}, String(id));
    number.style.background = colourOf(id);
    const select = { ariaPressed: id === active, title: category, onclick: () => session.select(() => id) };
    const label = `Delete object ${id}`;
    const remove = {
      ariaLabel: label,
      title: label,
      onclick: () => session.edit(() => ({ kind: "delete", object: id })),
    };
    return make("li", {}, make("button", select, number, make("bdi", {}, category)), make("button", remove, "×"));
  };
  fill(find("#objects"), [objects.map(({ id, category }) => [id, category]), active], () => objects.map(row));
  find("#objects").inert = !isEditable;
  find("#suggestion").hidden = !(isEditable && suggestion);
  find("#accept").hidden = !suggestion?.outline;
  find("#dismiss").textContent = suggestion?.outline ? "Discard" : "Mark as done";
  find("#confidence").textContent = suggestion?.outline
    ? `${Math.round(100 * suggestion.confidence)}% confident`
    : "none";
  find("#none").hidden = !(isEditable && session.image.state.annotated && !objects.length);
  find("#new").disabled = !isEditable;
  find("#new").hidden = !objects.length && !session.pending;
  find("#new").ariaPressed = active === null;
  find("#only-selected").disabled = active === null;
}

function showCategories(session) {
  const { activeObject, categories } = session;
  const current = activeObject?.category ?? session.category;
  find("#category-label").textContent = activeObject
    ? `Class of object ${activeObject.id}`
    : "Class of the next object";
  if (document.activeElement !== find("#category") && !session.pending) find("#category").value = current;
  const button = (category, place) => {
    const properties = { ariaPressed: category === current, onclick: () => session.setCategory(category) };
    const element = make("button", properties, make("bdi", {}, category), make("kbd", {}, String(place + 1)));
    element.dataset.keys = place + 1;
    return element;
  };
  fill(find("#categories"), [categories, current], () => categories.slice(0, CLASS_BUTTONS).map(button));
  fill(find("#known"), categories, () => categories.map((value) => make("option", { value })));
}

function showProblem({ image, wanted }) {
  const { error, state } = image?.index === wanted ? image : {};
  find("#problem").hidden = !(error || state?.outdated);
  find("#keep").hidden = !(state?.outdated && state.fits);
  find("#restart").hidden = !state?.outdated;
  find("#problem h2").textContent = error ? "This image cannot be opened" : "This image has changed";
  const change = state?.fits ? "Keep them if they still fit." : "Its size is different now, so they no longer fit.";
  find("#problem p").textContent =
    error ??
    `The file is not the one that these outlines were drawn on. ${change} Starting again keeps a copy of them.`;
}

function hint({ folder, image, wanted, isEditable, suggestion, activeObject, objects }, tool) {
  if (image?.index !== wanted) return "Opening…";
  if (!isEditable) return folder.after(wanted, 1) === undefined ? "" : "Press → for the next image.";
  if (!image.analysis) return "Analysing the image… The very first one takes longer, while sspx sets itself up.";
  if (tool === "pan") return "Drag to move the picture, and scroll to zoom.";
  const target = activeObject ? `object ${activeObject.id}` : suggestion?.outline && "the suggestion";
  if (tool === "paint")
    return `Drag to paint ${target || "a new object"}, or right-drag to erase. [ and ] set the size.`;
  if (tool === "erase") return `Drag to erase part of ${target || "an object"}. [ and ] set the size.`;
  if (activeObject) return `Click to add to ${target}, and right-click to remove a part. Press N for another object.`;
  if (target)
    return "Press Enter to keep the suggestion, or right-click to trim it. Click any object to outline it instead.";
  const outline = "Click an object, or drag a box round it, to outline it.";
  return objects.length ? `${outline} To correct one, choose it in the list.` : outline;
}
