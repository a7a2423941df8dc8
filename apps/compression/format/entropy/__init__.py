"""Entropy decoding: a binary range decoder, and the integer networks that give it probabilities."""
