"""From a trained network to the ONNX file that sspx ships."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch


def export(network: torch.nn.Module, path: Path, inputs: dict[str, torch.Tensor]) -> None:
    """Write a network that takes a grid of any size. Its weights are stored in 16 bits and widened on loading."""
    axes = {key: {axis: f"{key}{axis}" for axis in ((2, 3) if key == "prompts" else (1, 2))} for key in inputs}
    file = io.BytesIO()
    options = {"input_names": list(inputs), "dynamic_axes": axes, "opset_version": 17, "dynamo": False}
    torch.onnx.export(network.eval(), tuple(inputs.values()), file, **options)
    model = onnx.load_from_string(file.getvalue())
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            wide, narrow = weights.name, f"{weights.name}.half"
            weights.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights).astype(np.float16), narrow)
            )
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [narrow], [wide], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
