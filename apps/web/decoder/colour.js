// lossy.md, "Colour": from the coded planes to grey, or red, green and blue, from 0 to 255. In float32, and in place.

import { clip } from "./notation.js";

const f32 = Math.fround;
const times = (constant, x) => f32(f32(constant) * x);

function fromYcc([first, second, third]) {
  for (let k = 0; k < first.length; k++) {
    const grey = f32(times(1 / Math.sqrt(3), first[k]) + 128);
    const redness = times(1 / Math.sqrt(2), second[k]);
    const greenness = times(2 / Math.sqrt(6), third[k]);
    const magenta = f32(grey - times(0.5, greenness));
    first[k] = magenta + redness;
    second[k] = grey + greenness;
    third[k] = magenta - redness;
  }
}

function cube(root) {
  const k = f32(clip(f32(root), 0, 2));
  return f32(f32(k * k) * k);
}

function transfer(light) {
  const s = f32(Math.sqrt(Math.max(light, 0)));
  return f32(times(139.0659, s) + times(165.0702, f32(Math.sqrt(s)))) - f32(49.5566);
}

const lightness = (luma) => f32(times(1 / 512, luma) + 0.578125);

function fromXyb([first, second, third]) {
  for (let k = 0; k < first.length; k++) {
    const y = lightness(first[k]);
    const l = cube(y + times(1 / 2048, second[k]));
    const m = cube(y - times(1 / 2048, second[k]));
    const s = cube(y + times(1 / 512, third[k]));
    first[k] = f32(times(11.031567, l) - times(9.866944, m)) - times(0.164623, s);
    second[k] = f32(times(-3.254147, l) + times(4.41877, m)) - times(0.164623, s);
    third[k] = f32(times(-3.658851, l) + times(2.712923, m)) + times(1.945928, s);
  }
  for (const plane of [first, second, third]) for (let k = 0; k < plane.length; k++) plane[k] = transfer(plane[k]);
}

export function toColours(planes, isPerceptual) {
  if (planes.length === 3) {
    (isPerceptual ? fromXyb : fromYcc)(planes);
    return planes;
  }
  const [grey] = planes;
  for (let k = 0; k < grey.length; k++) grey[k] = isPerceptual ? transfer(cube(lightness(grey[k]))) : grey[k] + 128;
  return planes;
}
