// Pictures and suggestions, each fetched once and kept for the last few images.

import { Outline } from "./outline.js";
import { ask, askJson } from "./server.js";

const KEPT = 3;

/** A loader that remembers its latest results by the image's checksum, and forgets its failures. */
function remembering(load) {
  const results = new Map();
  return (index, sha256) => {
    const key = `${index} ${sha256}`;
    const result = results.get(key) ?? load(index);
    results.delete(key);
    results.set(key, result);
    if (results.size > KEPT) results.delete(results.keys().next().value);
    result.catch(() => results.delete(key));
    return result;
  };
}

export const loadPicture = remembering(async (index) => {
  const picture = new Image();
  picture.src = URL.createObjectURL(await (await ask(`images/${index}/picture`)).blob());
  await picture.decode().finally(() => URL.revokeObjectURL(picture.src));
  return picture;
});

/** Asking for this also makes the server analyse the image, after which clicks are quick. */
export const loadSuggestion = remembering(async (index) => {
  const { rings, confidence } = await askJson(`images/${index}/suggestion`);
  return { outline: rings.length ? new Outline(rings) : null, confidence };
});

/** A function that runs a task, never twice at once. A call during a run makes one more run follow. */
export function oneAtATime(task) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
