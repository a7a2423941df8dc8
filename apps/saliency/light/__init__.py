"""The model that needs no download: classical cues on superpixels, weighed by a small graph network."""
