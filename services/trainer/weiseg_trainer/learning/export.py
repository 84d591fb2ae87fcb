"""Writes an LSTM as an ONNX graph, and checks it against torch.

The graph is built by hand: torch's exporters fix the length or lose `sequence_lens`, and know no peepholes.
"""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from weiseg.errors import WeisegError
from weiseg.model.lattice import SCORE_SCALE
from weiseg.model.lstm import open_session
from weiseg.model.windows import MAX_STEPS
from weiseg_trainer.learning.networks import BiLstm, Body, PeepholeLstm

_TOLERANCE = 1e-3
_CHECKED_LENGTHS = ((1,), (7, 3), (33, 33, 20, 2, 1), (MAX_STEPS,))


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Tensor | list[int], **attributes: Any) -> str:
        """Adds a node, and returns the name of its output. Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def windows(self, source: str, radius: int) -> str:
        """Each step's input, side by side with those of its neighbours."""
        padded = self.add("Pad", source, [radius, 0, 0, radius, 0, 0])
        ends = [*range(-2 * radius, 0), 1 << 30]
        places = [
            source if at == radius else self.add("Slice", padded, [at], [end], [0])
            for at, end in enumerate(ends)
        ]
        return self.add("Concat", *places, axis=2)

    def _constant(self, value: Tensor | list[int]) -> str:
        array = np.array(value, np.int64) if isinstance(value, list) else value.detach().cpu().numpy()
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _states(graph: _Graph, body: Body) -> str:
    """The input of an LSTM's output layer, as [step × text, feature]."""
    if isinstance(body, PeepholeLstm):
        weights = body.from_input.weight[None], body.from_output.weight[None]
        bias = torch.cat([body.from_input.bias, torch.zeros_like(body.from_input.bias)])[None]
        windows, peepholes = graph.windows("inputs", body.RADIUS), body.peepholes.flatten()[None]
        states = graph.add(
            "LSTM", windows, *weights, bias, "lengths", "", "", peepholes, hidden_size=body.output.in_features
        )
        return graph.add("Flatten", states, axis=3)
    assert isinstance(body, BiLstm)

    def both_ways(name: str) -> Tensor:
        # torch orders the gates i, f, g, o, and ONNX i, o, f, g.
        stacked = torch.stack([getattr(body.onward, name), getattr(body.back, name)])
        return stacked.reshape(2, 4, -1)[:, [0, 3, 1, 2]].reshape(stacked.shape)

    bias = torch.cat([both_ways("bias_ih_l0"), both_ways("bias_hh_l0")], dim=1)
    inputs = (
        graph.add("Relu", "inputs"),
        both_ways("weight_ih_l0"),
        both_ways("weight_hh_l0"),
        bias,
        "lengths",
    )
    states = graph.add("LSTM", *inputs, hidden_size=body.onward.hidden_size, direction="bidirectional")
    states = graph.add("Flatten", graph.add("Transpose", states, perm=[0, 2, 1, 3]), axis=2)
    return (
        graph.add("Relu", graph.add("Gemm", states, body.head.weight.T, body.head.bias))
        if body.head
        else states
    )


def export(body: Body, width: int) -> bytes:
    graph = _Graph()
    weights = body.output.weight.T * SCORE_SCALE
    graph.add("Gemm", _states(graph, body), weights, body.output.bias * SCORE_SCALE)
    graph.nodes[-1].output[0] = "scores"
    inputs = [
        helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["steps", "texts", width]),
        helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
    ]
    outputs = [
        helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["steps_by_texts", weights.shape[1]])
    ]
    proto = helper.make_graph(graph.nodes, type(body).__name__, inputs, outputs, graph.constants)
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


@torch.no_grad()
def check_export(graph: bytes, body: Body, width: int) -> None:
    session, random = open_session(graph), torch.Generator().manual_seed(0)
    body.cpu().eval()
    for lengths in map(torch.tensor, _CHECKED_LENGTHS):
        real = torch.arange(int(lengths.max()))[:, None] < lengths
        inputs = torch.randn(*real.shape, width, generator=random) * real[..., None]
        (served,) = session.run(["scores"], {"inputs": inputs.numpy(), "lengths": lengths.int().numpy()})
        expected = body(inputs, lengths)[real] * SCORE_SCALE
        gap = np.abs(served[real.flatten().numpy()] - expected.numpy()).max()
        if not gap < _TOLERANCE:
            raise WeisegError(f"ONNX Runtime differs from torch by {gap:.2g} at lengths {lengths.tolist()}")
