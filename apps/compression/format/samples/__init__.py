"""Lossless and near-lossless sample coding: for whole pictures, alpha and the adaptive quantisation map."""
