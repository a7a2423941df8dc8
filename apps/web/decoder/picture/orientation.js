// sections.md, "The user's metadata": turning a picture as its EXIF says.

const ORIENTATION_TAG = 274;

function orientationOf(exif) {
  const start = String.fromCharCode(...exif.subarray(0, 6)) === "Exif\0\0" ? 6 : 0;
  const tiff = new DataView(exif.buffer, exif.byteOffset + start, exif.length - start);
  if (tiff.byteLength < 8 || ![0x49492a00, 0x4d4d002a].includes(tiff.getUint32(0))) return 1;
  const isLittle = tiff.getUint8(0) === 0x49;
  const directory = tiff.getUint32(4, isLittle);
  for (let k = 0, entry = directory + 2; entry + 12 <= tiff.byteLength; k++, entry += 12) {
    if (k === tiff.getUint16(directory, isLittle)) break;
    if (tiff.getUint16(entry, isLittle) !== ORIENTATION_TAG) continue;
    const isLong = tiff.getUint16(entry + 2, isLittle) === 4;
    const value = isLong ? tiff.getUint32(entry + 8, isLittle) : tiff.getUint16(entry + 8, isLittle);
    return value <= 8 ? value : 1;
  }
  return 1;
}

/** The upright picture's size. Its pixel (y, x) is the image's pixel `first + y · rowStep + x · columnStep`. */
export function uprightLayout({ height, width, metadata }) {
  const orientation = metadata.has("exif") ? orientationOf(metadata.get("exif")) : 1;
  const down = [3, 4, 6, 7].includes(orientation) ? -width : width;
  const across = [2, 3, 7, 8].includes(orientation) ? -1 : 1;
  const first = (down < 0 ? (height - 1) * width : 0) + (across < 0 ? width - 1 : 0);
  return orientation < 5
    ? { height, width, first, rowStep: down, columnStep: across }
    : { height: width, width: height, first, rowStep: across, columnStep: down };
}
