"""DINOv2-small's published weights, written into an ONNX graph.

Its matrix products run on 8-bit integers, which halves the time. The heads are trained on this same graph's output.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sspx import serial_blas

PATCH = 14
WIDTH = 384
ATTENTION_HEADS = 6
BLOCKS = 12
TAPPED_BLOCKS = (6, 9, 12)  # the heads read the output of these: earlier ones know more of where, later ones of what
WEIGHT_LEVELS = 63  # seven bits, because processors without VNNI saturate when they add two full 8-bit products


def build_graph(weights: Mapping[str, np.ndarray]) -> bytes:
    """The serialised graph, from flattened patches and their position embeddings to the tapped blocks' tokens."""
    graph = _Graph()
    projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(WIDTH, -1)
    tokens = graph.node("Add", graph.node("MatMul", "patches", projection.T), "positions")
    tokens = graph.node("Add", tokens, weights["embeddings.patch_embeddings.projection.bias"])
    class_token = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    tokens, tapped = graph.node("Concat", class_token, tokens, axis=1), []
    for block in range(BLOCKS):
        prefix = f"encoder.layer.{block}."
        tokens = _block(graph, tokens, {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)})
        if block + 1 in TAPPED_BLOCKS:
            tapped.append(graph.normalise(tokens))
    return graph.serialise({"patches": 3 * PATCH**2, "positions": WIDTH}, graph.node("Concat", *tapped, axis=2))


@serial_blas()
def _block(graph: "_Graph", tokens: str, weights: Mapping[str, np.ndarray]) -> str:
    """Self-attention, then a perceptron, each added to the tokens. Learned scales are folded into the matrices."""

    def after_norm(layer: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
        matrix, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        return matrix * weights[f"{norm}.weight"], bias + matrix @ weights[f"{norm}.bias"]

    def before_scale(layer: str, scale: str) -> tuple[np.ndarray, np.ndarray]:
        gain = weights[f"{scale}.lambda1"]
        return weights[f"{layer}.weight"] * gain[:, None], weights[f"{layer}.bias"] * gain

    normal = graph.normalise(tokens)
    roles = [graph.linear(normal, *after_norm(f"attention.attention.{r}", "norm1")) for r in ("query", "key", "value")]
    attended = graph.node("com.microsoft.MultiHeadAttention", *roles, num_heads=ATTENTION_HEADS)
    tokens = graph.node("Add", tokens, graph.linear(attended, *before_scale("attention.output.dense", "layer_scale1")))

    hidden = graph.node("com.microsoft.Gelu", graph.linear(graph.normalise(tokens), *after_norm("mlp.fc1", "norm2")))
    # A few tokens have huge activations here. Each is scaled by its own, or they would take all the 8-bit range.
    peak = graph.node("Max", graph.node("ReduceMax", hidden, axes=[-1]), np.ones(1, np.float32))
    matrix, bias = before_scale("mlp.fc2", "layer_scale2")
    update = graph.node("Mul", graph.linear(graph.node("Div", hidden, peak), matrix, np.zeros_like(bias)), peak)
    return graph.node("Add", tokens, graph.node("Add", update, bias))


class _Graph:
    """An ONNX graph under construction. Values are known by their names, and arrays become constants."""

    def __init__(self) -> None:
        import onnx

        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        domain, _, operator = operator.rpartition(".")
        names, output = [self._name(value) for value in inputs], f"value{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def normalise(self, tokens: str) -> str:
        return self.node("LayerNormalization", tokens, np.ones(WIDTH, np.float32), epsilon=1e-6)

    def linear(self, tokens: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        step = np.maximum(np.abs(matrix).max(1), 1e-12) / WEIGHT_LEVELS
        levels = np.rint(matrix / step[:, None]).astype(np.int8)
        return self.node("com.microsoft.DynamicQuantizeMatMul", tokens, levels.T, step, "", bias)

    def serialise(self, input_widths: Mapping[str, int], output: str) -> bytes:
        helper, real = self.onnx.helper, self.onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info(name, real, [1, "n", width]) for name, width in input_widths.items()]
        outputs = [helper.make_tensor_value_info(output, real, None)]
        graph = helper.make_graph(self.nodes, "dinov2", inputs, outputs, self.constants)
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString()

    def _name(self, value: str | np.ndarray) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(self.onnx.numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name
