// The notation of the specification.

/** Comparisons are faster here than `Math.min` and `Math.max`. */
export function clip(x, low, high) {
  if (x < low) return low;
  if (x > high) return high;
  return x;
}

/** The specification's `//`. It also stands for `>>` where a value may not fit in 32 bits. */
export const floorDivide = (a, b) => Math.floor(a / b);

export const bitLength = (n) => 32 - Math.clz32(n);

/** Like `Math.sign`, but never −0, which would slow integer code down. */
export const sign = (n) => (n > 0 ? 1 : n < 0 ? -1 : 0);

const LOGS = new Uint8Array(65536);
for (let n = 0; n < 256; n++) LOGS[n] = (BigInt(1 + n) ** 8n).toString(2).length - 1;
for (let n = 256; n < 65536; n++) LOGS[n] = Math.min(LOGS[n >> 1] + 8, 127);

/** The log magnitude: about 8 log2(1 + |n|), and 127 at most. */
export const L = (n) => (n > 65535 || n < -65535 ? 127 : LOGS[Math.abs(n | 0)]);

/** The log magnitude, with the sign of n. */
export const S = (n) => (n < 0 ? -L(n) : L(n));

/** The feature that says whether something holds. */
export const flag = (holds) => (holds ? 16 : 0);

const STEPS = Float32Array.from({ length: 320 }, (_, qp) => 2 ** ((qp - 108) / 12));

/** The step of a quantisation parameter. */
export const step = (qp) => STEPS[clip(qp, 0, 319)];

export const clipOffset = (offset) => clip(offset, -15, 15);

/** A quantisation parameter as a feature. */
export const qpFeature = (qp) => (qp >> 2) - 40;
