// lossy.md, "Borders and their softness".

import { flag, floorDivide, L } from "../notation.js";
import { regionNetwork } from "./outlines.js";

const MAX_SOFTNESS = 5;

/** The softness of each crack. */
export function readSoftness(stream, regions) {
  const network = regionNetwork(stream, "borders");
  const f = network.features;
  f[3] = flag(stream.nPlanes === 3);
  f[16] = flag(stream.isPerceptual);
  // Of each region's borders so far: their length, their summed softness, and the least and the last softness.
  const [total, weighted, least, last] = [0, 1, 2, 3].map(() => new Int32Array(regions.count));
  let recent = 0;

  const describeSide = (region, at) => {
    f[at] = L(regions.area(region)) >> 1;
    f[at + 1] = L(total[region]) >> 1;
    f[at + 2] = floorDivide(8 * weighted[region], Math.max(total[region], 1));
    f[at + 3] = 8 * least[region];
    f[at + 4] = 8 * last[region];
  };
  const readBorder = (earlier, later, length) => {
    f[4] = L(length) >> 1;
    describeSide(earlier, 5);
    describeSide(later, 10);
    f[15] = recent >> 4;
    network.predict();
    const softness = Math.min(network.count(0), MAX_SOFTNESS);
    recent += 8 * softness - (recent >> 4);
    for (const region of [earlier, later]) {
      least[region] = total[region] ? Math.min(least[region], softness) : softness;
      last[region] = softness;
      total[region] += length;
      weighted[region] += length * softness;
    }
    return softness;
  };

  const ofCracks = new Uint8Array(regions.after.length);
  const towards = new Uint8Array(regions.count);
  for (let later = 0; later < regions.count; later++) {
    const [first, end] = [regions.firstCrack[later], regions.firstCrack[later + 1]];
    const lengths = new Map();
    for (let crack = first; crack < end; crack++) {
      lengths.set(regions.earlier(crack), (lengths.get(regions.earlier(crack)) ?? 0) + 1);
    }
    for (const [earlier, length] of lengths) towards[earlier] = readBorder(earlier, later, length);
    for (let crack = first; crack < end; crack++) ofCracks[crack] = towards[regions.earlier(crack)];
  }
  return ofCracks;
}
