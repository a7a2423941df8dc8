// The Download menu.

import { ask, messages } from "../state/server.js";
import { find, findAll, make, notify } from "./elements.js";

const ENDINGS = { cutout: "-cutout.png", mask: "-mask.png", svg: ".svg" };

export function offerDownloads(session) {
  for (const button of findAll("#downloads button")) {
    button.onclick = async () => {
      find("#downloads").hidePopover();
      const { download, coco } = button.dataset;
      button.disabled = true;
      try {
        await session.idle();
        await (download ? downloadImage(session, download) : downloadCoco(session.folder, coco));
      } catch (error) {
        notify(`Nothing was downloaded: ${error.message}.`);
      }
      button.disabled = false;
    };
  }
}

async function downloadImage({ folder, wanted, active }, kind) {
  const only = find("#only-selected").checked ? active : null;
  const response = await ask(`images/${wanted}/downloads/${kind}${only === null ? "" : `?object=${only}`}`);
  const stem = folder.names[wanted].replace(/\.[^./]*$/, "");
  save(await response.blob(), stem + (only === null ? "" : `-${only}`) + ENDINGS[kind]);
}

async function downloadCoco(folder, query) {
  for await (const { done, total, coco, leftOut } of messages(`folder/coco${query}`)) {
    if (!coco) {
      notify(`Making the COCO file: image ${done + 1} of ${total}…`, { isWarning: false });
      continue;
    }
    if (!coco.images.length) throw new Error(leftOut.join("\n") || "no image is done yet");
    save(new Blob([JSON.stringify(coco)], { type: "application/json" }), `${folder.title}-coco.json`);
    const count = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;
    const summary = `The COCO file has ${count(coco.annotations.length, "object")} in ${count(coco.images.length, "image")}.`;
    notify([summary, ...leftOut.map((reason) => `Left out ${reason}.`)].join("\n"), { isWarning: leftOut.length > 0 });
  }
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
