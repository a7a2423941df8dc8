import { malformed } from "./errors.js";

/** Decompress raw deflate. The result is null unless that gives exactly `size` bytes. */
export async function inflate(bytes, size) {
  const { readable, writable } = new DecompressionStream("deflate-raw"); // fed directly: a Blob is slow to read back
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  Promise.all([writer.write(bytes), writer.close()]).catch(() => {}); // the reader fails too
  const result = new Uint8Array(size);
  let filled = 0;
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      result.set(chunk.value, filled); // fails past the end, so a small input cannot fill the memory
      filled += chunk.value.length;
    }
  } catch {
    return null;
  }
  return filled === size ? result : null;
}

/** The same for a field of a file, which must end with its stream. Node.js overlooks a spare byte, so we try for one. */
export async function inflateField(bytes, size) {
  const result = await inflate(bytes, size);
  if (!result || (await inflate(bytes.subarray(0, -1), size))) throw malformed("a deflated field is broken");
  return result;
}
