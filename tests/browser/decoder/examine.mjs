// Says in JSON what the decoder makes of a file, in Node.js and in a browser alike.

import { readSamples } from "../../../apps/web/decoder/samples/stream.js";
import { decode, FormatError, readRegions, toPicture } from "../../../apps/web/decoder/sspx.js";

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function base64Of({ buffer, byteOffset, byteLength }) {
  return btoa(Array.from(new Uint8Array(buffer, byteOffset, byteLength), (byte) => String.fromCharCode(byte)).join(""));
}

const QUESTIONS = {
  async decode(bytes, options) {
    const { samples, metadata, sections, ...facts } = await decode(bytes, options);
    return { ...facts, array: base64Of(samples), metadata: [...metadata].map(([name, data]) => [name, [...data]]) };
  },
  async labels(bytes, options) {
    const { regions, labels } = await readRegions(bytes, options);
    return { dtype: "int64", array: base64Of(BigInt64Array.from(regions, (region) => labels[region])) };
  },
  async picture(bytes, options) {
    const { height, width, data, range } = await toPicture(await decode(bytes), options);
    return { shape: [height, width, 4], dtype: `uint${8 * data.BYTES_PER_ELEMENT}`, array: base64Of(data), range };
  },
  async samples(bytes, { shape: [height, width, channels], valid }) {
    const samples = await readSamples({ bytes, isCut: false }, { height, width, channels }, valid);
    return { shape: [height, width, channels], dtype: "uint32", array: base64Of(samples) };
  },
};

export async function examine([question, file, options]) {
  try {
    return await QUESTIONS[question](bytesOf(file), options);
  } catch (error) {
    return error instanceof FormatError ? { refusal: error.reason, message: error.message } : { fault: error.stack };
  }
}
