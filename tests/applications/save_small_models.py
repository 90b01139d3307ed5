"""Saves small models in the current folder. w is [2, 20], with the rows 0, 1, ..., 19 and -1, -1, ..., -1."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save(name, nodes, inputs, outputs, constants, element_type=TensorProto.FLOAT):
    def ports(shapes):
        return [helper.make_tensor_value_info(key, element_type, shape) for key, shape in shapes.items()]

    initializers = [numpy_helper.from_array(value, key) for key, value in constants.items()]
    graph = helper.make_graph(nodes, name, ports(inputs), ports(outputs), initializers)
    onnx.save(helper.make_model(graph), f"{name}.onnx")


node = helper.make_node
w = np.array([range(20), [-1] * 20], np.float32)
product = node("MatMul", ["x", "w"], ["product"])

save("small", [product, node("Relu", ["product"], ["y"])], {"x": [2, 2]}, {"y": [2, 20]}, {"w": w})
save(
    "summing",
    [product, node("Add", ["product", "sum"], ["next; sum"]), node("Neg", ["next; sum"], ["y"])],
    {"sum": [1, 20], "x": [1, 2]},
    {"next; sum": [1, 20], "y": [1, 20]},
    {"w": w},
)
# Enough work to be shared among threads.
save("wide", [node("MatMul", ["x", "w"], ["y"])], {"x": [4096, 2]}, {"y": [4096, 20]}, {"w": w})
# The import folds the input's shape into a weight, which then differs between variants.
extents = [node("Shape", ["x"], ["shape"]), node("Cast", ["shape"], ["extents"], to=TensorProto.FLOAT)]
scaled = [*extents, node("Mul", ["x", "extents"], ["wide"]), node("MatMul", ["wide", "w"], ["y"])]
save("scaled", scaled, {"x": ["rows", 2]}, {"y": ["rows", 20]}, {"w": w})
numbers = {"0": np.int8(0), "1": np.float32(1), "2": np.float32(2), "w": np.ones((1, 1), np.int8)}
half = node("QLinearMatMul", ["x", "1", "0", "w", "1", "0", "2", "0"], ["y"])
save("halving", [half], {"x": [3, 1]}, {"y": [3, 1]}, numbers, TensorProto.INT8)


def part(nodes, inputs, outputs):
    def ports(types):
        return [helper.make_tensor_value_info(key, element_type, None) for key, element_type in types.items()]

    return helper.make_graph(nodes, "part", ports(inputs), ports(outputs))


# y is the positive values of x, doubled once for each of them, and negated if their sum is over 10.
real, flag = TensorProto.FLOAT, TensorProto.BOOL
doubling = part(
    [node("Identity", ["goes"], ["goes_on"]), node("Add", ["value", "value"], ["twice"])],
    {"round": TensorProto.INT64, "goes": flag, "value": real},
    {"goes_on": flag, "twice": real},
)
branches = {
    "then_branch": part([node("Neg", ["doubled"], ["negated"])], {}, {"negated": real}),
    "else_branch": part([node("Identity", ["doubled"], ["same"])], {}, {"same": real}),
}
steps = [
    node("Greater", ["x", "0"], ["is_positive"]),
    node("NonZero", ["is_positive"], ["places"]),
    node("Squeeze", ["places", "first"], ["list"]),
    node("Gather", ["x", "list"], ["kept"]),
    node("Size", ["kept"], ["count"]),
    node("Loop", ["count", "", "kept"], ["doubled"], body=doubling),
    node("ReduceSum", ["kept"], ["sum"], keepdims=0),
    node("Greater", ["sum", "10"], ["is_large"]),
    node("If", ["is_large"], ["y"], **branches),
]
limits = {"0": np.float32(0), "10": np.float32(10), "first": np.zeros(1, np.int64)}
save("selecting", steps, {"x": ["length"]}, {"y": ["found"]}, limits)
save("paired", [node("Concat", ["a", "b"], ["y"], axis=1)], {"a": ["n", "k"], "b": ["n", 1]}, {"y": ["n", "m"]}, {})

# A causal convolution over blocks of 16 steps, as a streaming model exports it.
stream = [
    node("Concat", ["past", "x"], ["joined"], axis=2),
    node("Slice", ["joined", "from", "to", "time"], ["latest"]),
    node("Conv", ["joined", "filter"], ["filtered"], dilations=[2]),
    node("Tanh", ["filtered"], ["y"]),
]
slicing = {name: np.array([value], np.int64) for name, value in {"from": -4, "to": 20, "time": 2}.items()}
taps = {"filter": np.cos(np.arange(27, dtype=np.float32)).reshape(3, 3, 3)}
save("streaming", stream, {"x": [1, 3, 16], "past": [1, 3, 4]}, {"y": [1, 3, 16], "latest": [1, 3, 4]}, slicing | taps)
