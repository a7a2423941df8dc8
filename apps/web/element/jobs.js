// Handing jobs to a few workers, which a whole page shares.

import { startWorker } from "./worker-location.js";

const MAX_WORKERS = Math.min(navigator.hardwareConcurrency ?? 2, 4);
const workers = new Map(); // to the jobs of each, as the functions that end them

/** An idle worker, or a new one, or else the least busy. */
function chooseWorker() {
  const [[quietest, itsJobs] = []] = [...workers].sort(([, a], [, b]) => a.size - b.size);
  if (itsJobs?.size === 0 || workers.size === MAX_WORKERS) return quietest;
  const [worker, jobs] = [startWorker(), new Set()];
  workers.set(worker, jobs);
  worker.addEventListener("error", () => {
    workers.delete(worker);
    for (const end of jobs) end({ message: "The decoder could not be started." });
  });
  return worker;
}

/** Run a task of sspx-worker.js. `onResult` gets each result, and the promise the last. */
export function runJob(task, source, options, { onResult, signal } = {}) {
  return new Promise((resolve, reject) => {
    const [worker, { port1, port2 }] = [chooseWorker(), new MessageChannel()];
    const jobs = workers.get(worker);
    let latest;
    const end = (error) => {
      jobs.delete(end);
      port1.close();
      if (error) reject(Object.assign(new Error(error.message), { reason: error.reason }));
      else resolve(latest);
    };
    jobs.add(end);
    port1.onmessage = ({ data: { result, error } }) => {
      if (!result) return end(error);
      latest = result;
      onResult?.(result);
    };
    signal?.addEventListener("abort", () => {
      port1.postMessage("abandon");
      end(signal.reason);
    });
    worker.postMessage({ task, source, options }, [port2]);
  });
}
