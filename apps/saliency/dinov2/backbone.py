"""DINOv2-small (Oquab et al., TMLR 2024): a vision transformer that describes each 14 × 14 patch of an image."""

import contextlib
import math
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from PIL import Image

import sspx
from sspx.apps.saliency.dinov2 import transformer
from sspx.apps.saliency.dinov2.transformer import PATCH, WIDTH
from sspx.apps.saliency.dinov2.weights import SHA256, locate
from sspx.apps.saliency.sessions import open_session

IMAGENET_MEAN, IMAGENET_DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
GRAPH_FILE = "dinov2.graph"  # in the user's cache: four bytes of checksum, and then the ONNX graph


def grid_for(shape: tuple[int, ...], n_tokens: int) -> tuple[int, int]:
    """The (rows, cols) of about `n_tokens` patches with the proportions of an image, up to 8 to 1.

    Examples
    --------
    >>> grid_for((300, 400), 600), grid_for((1, 5000), 600)
    ((21, 28), (9, 69))
    """
    aspect = math.sqrt(min(max(shape[0] / shape[1], 1 / 8), 8))
    return round(math.sqrt(n_tokens) * aspect), round(math.sqrt(n_tokens) / aspect)


@sspx.serial_blas()
def patch_tokens(picture: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Describe an (H, W, 3) uint8 picture, resampled to a grid of patches.

    Returns
    -------
    (rows, cols, 3 × 384) float32: the token of each patch after each tapped block, with mean 0 and variance 1.
    """
    session, positions = load()
    resized = Image.fromarray(picture).resize((PATCH * grid[1], PATCH * grid[0]), Image.Resampling.BICUBIC)
    pixels = (np.asarray(resized) - IMAGENET_MEAN) / IMAGENET_DEVIATION
    patches = pixels.reshape(grid[0], PATCH, grid[1], PATCH, 3).transpose(0, 2, 4, 1, 3)
    down, across = (_bicubic_matrix(len(positions), side) for side in grid)
    positions = across @ np.tensordot(down, positions, 1)
    inputs = {"patches": patches.reshape(1, -1, 3 * PATCH**2), "positions": positions.reshape(1, -1, WIDTH)}
    return session.run(None, inputs)[0][0, 1:].reshape(*grid, -1)


def _bicubic_matrix(old: int, new: int) -> np.ndarray:
    return np.asarray(Image.fromarray(np.eye(old, dtype=np.float32)).resize((old, new), Image.Resampling.BICUBIC))


@cache
def load() -> tuple[Any, np.ndarray]:
    """The transformer's session, and its (37, 37, 384) table of position embeddings."""
    from safetensors import safe_open

    path = locate()
    with safe_open(path, "numpy") as weights:
        positions = weights.get_tensor("embeddings.position_embeddings")[0, 1:]
    return open_session(cached_graph(path)), positions.reshape(math.isqrt(len(positions)), -1, WIDTH)


def cached_graph(weights: Path) -> bytes:
    """The graph of a file of weights. It is kept on disk, since building it takes longer than a picture does."""
    from safetensors.numpy import load_file

    stored = platformdirs.user_cache_path("sspx") / GRAPH_FILE
    with contextlib.suppress(OSError), stored.open("rb") as file:
        checksum, graph = file.read(4), file.read()
        if checksum == _checksum(graph):
            return graph
    graph = transformer.build_graph(load_file(weights))
    with contextlib.suppress(OSError):
        stored.parent.mkdir(parents=True, exist_ok=True)
        with sspx.files.atomic_path(stored) as draft:
            draft.write_bytes(_checksum(graph) + graph)
    return graph


def _checksum(graph: bytes) -> bytes:
    """It covers what made the graph too, so a file from other weights or other code counts as damaged."""
    return zlib.crc32(graph, zlib.crc32(SHA256.encode() + Path(transformer.__file__).read_bytes())).to_bytes(4)
