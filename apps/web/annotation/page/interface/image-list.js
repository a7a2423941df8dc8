// The list of images. Only the rows in sight exist, so a folder may hold any number.

import { fill, find, make } from "./elements.js";

const ROW = 30; // pixels

export function showImageList(session) {
  const { folder } = session;
  const list = find("#images");
  let scrolledTo = null;

  function badge(index) {
    if (folder.failed.has(index)) return ["failed", "!", "cannot be opened"];
    if (folder.annotated.has(index)) return ["done", "✓", "done"];
    const confidence = folder.confidences.get(index) ?? null;
    return confidence === null ? ["", "", ""] : ["", `${Math.round(100 * confidence)}%`, "the model's confidence"];
  }

  function row([place, index, isCurrent, kind, text, title]) {
    const mark = make("small", { title }, text);
    mark.dataset.kind = kind;
    const name = folder.names[index];
    const properties = { title: name, ariaCurrent: isCurrent, tabIndex: -1, onclick: () => session.open(index) };
    const button = make("button", properties, make("bdi", {}, name), mark);
    button.style.top = `${place * ROW}px`;
    return button;
  }

  function showRows() {
    const first = Math.floor(list.scrollTop / ROW);
    const inSight = folder.order.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1);
    const rows = inSight.map((index, offset) => [first + offset, index, index === session.wanted, ...badge(index)]);
    fill(find("#rows"), rows, () => rows.map(row));
  }

  function show() {
    const [total, top] = [folder.names.length, folder.order.indexOf(session.wanted) * ROW];
    Object.assign(find("#progress"), { max: total, value: folder.annotated.size });
    find("#done").textContent = `${folder.annotated.size} of ${total} done`;
    find("#by-confidence").checked = folder.byConfidence;
    const isRating = folder.byConfidence && folder.confidences.size < total;
    find("#rating").textContent = isRating ? `Rated ${folder.confidences.size} of ${total} so far…` : "";
    if (scrolledTo !== top) {
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + 3 * ROW - list.clientHeight), top - ROW);
    }
    scrolledTo = top;
    showRows();
  }

  find("#folder").textContent = folder.title;
  find("#rows").style.height = `${folder.names.length * ROW}px`;
  list.onscroll = showRows;
  new ResizeObserver(showRows).observe(list);
  session.addEventListener("change", show);
}
