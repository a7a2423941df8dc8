// The ways in which decoding stops.

/** A file that cannot be decoded. Its `reason` is "foreign", "cut", "damaged", "newer", "malformed" or "limits". */
export class FormatError extends Error {
  name = "FormatError";

  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

export const cutShort = () => new FormatError("cut", "The file is cut short.");
export const damaged = (why) => new FormatError("damaged", `The file is damaged: ${why}.`);
export const malformed = (why) => new FormatError("malformed", `The file is malformed: ${why}.`);
export const newer = (what) => new FormatError("newer", `The file needs a newer decoder: it has ${what}.`);
export const beyondLimits = (why) => new FormatError("limits", `The image is outside the limits: ${why}.`);

/** Run a step that keeps what it has read so far, and say whether the bytes that have arrived were enough for it. */
export function readUntilCut(step) {
  try {
    step();
    return true;
  } catch (error) {
    if (error.reason !== "cut") throw error;
    return false;
  }
}
