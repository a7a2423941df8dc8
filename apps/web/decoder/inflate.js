import { malformed } from "./errors.js";

/** Decompress raw deflate that must give exactly `size` bytes. */
export async function inflate(bytes, size) {
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw")).getReader();
  const result = new Uint8Array(size);
  let filled = 0;
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      result.set(chunk.value, filled); // fails past the end, so a small input cannot fill the memory
      filled += chunk.value.length;
    }
  } catch {
    filled = -1;
  }
  if (filled !== size) throw malformed("a deflated field is broken");
  return result;
}
