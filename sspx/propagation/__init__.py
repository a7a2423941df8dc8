"""From scribbles or noisy probabilities to a labelling, by a random walk over superpixels."""
