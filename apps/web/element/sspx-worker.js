// Decodes away from the page's thread. Each job comes with a port, to which it posts `{ result }`s and then its end.

import { decode, decodeAsItArrives, readRegions, toPicture, toPng } from "../decoder/sspx.js";

const TASKS = {
  async *show(url, options, signal) {
    const response = await fetch(url, { signal }).catch(() => null);
    if (!response?.ok) throw new Error(`The file could not be fetched${response ? ` (${response.status})` : ""}.`);
    for await (const image of decodeAsItArrives(response.body, options)) yield toPng(await toPicture(image));
  },
  async *decode(bytes, options) {
    yield decode(bytes, options);
  },
  async *readRegions(bytes, options) {
    yield readRegions(bytes, options);
  },
};

addEventListener("message", async ({ data: { task, source, options }, ports: [port] }) => {
  const abandonment = new AbortController();
  port.onmessage = () => abandonment.abort();
  try {
    for await (const result of TASKS[task](source, options, abandonment.signal)) port.postMessage({ result });
    port.postMessage({});
  } catch ({ message, reason }) {
    port.postMessage({ error: { message, reason } });
  }
});
