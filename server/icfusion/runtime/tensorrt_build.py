"""Building a TensorRT engine. The same calls serve TensorRT 10.12 and 11, and TensorRT-RTX."""

import logging
from functools import cache
from typing import Any

import onnx

from icfusion.errors import BackendError
from icfusion.runtime.engine import Precision
from icfusion.runtime.graphs import is_grouped, widen_weights
from icfusion.runtime.half import to_fp16
from icfusion.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

BATCH_SIZES = (1, 4, 8)
"""Each gets a profile of its own, since kernels tuned for one size are slow at another."""


@cache
def logger_of(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


def build_plan(trt: Any, model: ModelFile, precision: Precision) -> bytes:
    """`trt` is the `tensorrt` module, or `tensorrt_rtx`, which builds without a GPU."""
    if precision != "fp16":
        return _build(trt, widen_weights(model.graph()))
    fp32_nodes = model.metadata.not_for_fp16
    try:
        return _build(trt, to_fp16(model.graph(), fp32_nodes))
    except BackendError as error:
        # TensorRT 11.2 cannot build some grouped convolutions in FP16.
        log.warning("%s. Trying again with the grouped convolutions in FP32", error)
        graph = model.graph()
        grouped = {node.name for node in graph.graph.node if is_grouped(node)}
        return _build(trt, to_fp16(graph, fp32_nodes | grouped))


def _build(trt: Any, graph: onnx.ModelProto) -> bytes:
    builder = trt.Builder(logger_of(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger_of(trt))
    if not parser.parse(graph.SerializeToString()):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read the graph: {errors}")

    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # it would round the FP32 parts as FP16 does
    for size in BATCH_SIZES:
        profile = builder.create_optimization_profile()
        for tensor in map(network.get_input, range(network.num_inputs)):
            shape = (size, *tuple(tensor.shape)[1:])
            profile.set_shape(tensor.name, shape, shape, shape)
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError("TensorRT could not build the engine; its log above has the cause")
    return bytes(plan)
