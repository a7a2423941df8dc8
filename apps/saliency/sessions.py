"""Running an ONNX graph on the calling thread."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def open_session(graph: bytes) -> Any:
    """An ONNX Runtime session. It owns no threads, so it survives ``fork``, and many threads may call it at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape of image
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def run_network(path: Path, **inputs: np.ndarray) -> list[np.ndarray]:
    """The outputs of a network in an ONNX file, for one image. The file is loaded once in each process."""
    return [output[0] for output in _load(path).run(None, {key: values[None] for key, values in inputs.items()})]


@cache
def _load(path: Path) -> Any:
    return open_session(path.read_bytes())
