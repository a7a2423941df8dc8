// Where the worker comes from. A self-contained page has another module in place of this one.

export const startWorker = () => new Worker(new URL("sspx-worker.js", import.meta.url), { type: "module" });
