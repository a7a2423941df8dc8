// Where the weights lie in the Python package. A linked copy of the decoder has another module in place of this one.

export const weightsUrl = (file) => new URL(`../../compression/format/weights/${file}`, import.meta.url);
