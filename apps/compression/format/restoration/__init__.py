"""The restoration filter: a small convolutional network that runs after lossy decoding."""
