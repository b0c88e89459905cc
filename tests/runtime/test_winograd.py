import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from icfusion.runtime.openvino_engine import shared_core
from icfusion.runtime.winograd import use_winograd


@pytest.mark.parametrize(
    ("inputs", "outputs", "sides", "stride", "dilation", "stored", "is_replaced"),
    [
        (64, 96, (24, 32), 1, 1, np.float32, True),
        (128, 64, (36, 20), 1, 1, np.float16, True),
        (64, 64, (26, 32), 1, 1, np.float32, False),
        (64, 64, (48, 64), 2, 1, np.float32, False),
        (64, 64, (24, 32), 1, 2, np.float32, False),
        (16, 64, (24, 32), 1, 1, np.float32, False),
    ],
)
def test_it_computes_the_same(inputs, outputs, sides, stride, dilation, stored, is_replaced):
    rng = np.random.default_rng(inputs + outputs)
    maps = rng.standard_normal((1, inputs, *sides), np.float32)
    weights = ops.constant(rng.normal(0, 0.04, (outputs, inputs, 3, 3)).astype(stored))
    if stored != np.float32:
        weights = ops.convert(weights, np.float32)
    given, padding = ops.parameter(maps.shape, np.float32), [dilation] * 2
    result = ops.convolution(given, weights, [stride] * 2, padding, padding, [dilation] * 2)
    graph = ov.Model([ops.relu(result)], [given])

    def answer():
        return shared_core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(maps)[
            0
        ]

    direct = answer()
    use_winograd(graph)
    assert is_replaced == all(node.get_type_name() != "Convolution" for node in graph.get_ops())
    np.testing.assert_allclose(answer(), direct, atol=1e-4)
