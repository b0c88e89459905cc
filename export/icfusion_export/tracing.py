"""A PyTorch module to an ONNX graph."""

import logging
import warnings

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from icfusion.frames import InputSpec
from icfusion.runtime.engine import INPUTS, OUTPUTS
from icfusion.runtime.graphs import with_nodes

OPSET = 18
_NARROWED_FROM = 1024  # elements: a smaller weight is not worth its cast

_FOLD_UP_TO = 1 << 18  # elements: enough for anchors, position codes and slices of weights


def trace(served: nn.Module, spec: InputSpec) -> onnx.ModelProto:
    """The graph, with a free batch size."""
    rgb = torch.zeros(2, spec.height, spec.width, 3, dtype=torch.uint8)
    batch = torch.export.Dim("batch")
    # The exporter warns of its own internals, and of torchvision, which is not used.
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            served,
            (rgb, rgb[..., 0].clone()),
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=({0: batch}, {0: batch}),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    onnxscript.optimizer.optimize(
        program.model, input_size_limit=_FOLD_UP_TO, output_size_limit=_FOLD_UP_TO
    )
    model: onnx.ModelProto = program.model_proto

    # The exporter's notes hold stack traces, with the paths of this machine.
    graph = model.graph
    for parts in ([graph], graph.node, graph.initializer, graph.input, graph.output):
        for part in parts:
            part.ClearField("metadata_props")
    del graph.value_info[:]
    return model


def narrow_weights(model: onnx.ModelProto) -> None:
    """Store as FP16, behind a cast, each large weight that loses nothing by it."""
    graph, casts = model.graph, []
    for weight in graph.initializer:
        array = numpy_helper.to_array(weight)
        if array.dtype != np.float32 or array.size < _NARROWED_FROM:
            continue
        with np.errstate(over="ignore"):
            narrow = array.astype(np.float16)
        if np.array_equal(narrow, array):
            name, stored = weight.name, f"{weight.name}/stored"
            casts.append(helper.make_node("Cast", [stored], [name], name, to=TensorProto.FLOAT))
            weight.CopyFrom(numpy_helper.from_array(narrow, stored))
    with_nodes(model, [*casts, *graph.node])
