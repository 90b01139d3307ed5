"""Saves width_N.onnx: y = x @ w, where w is [2, N] and full of N."""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

width = int(sys.argv[1])
graph = helper.make_graph(
    [helper.make_node("MatMul", ["x", "w"], ["y"])],
    "model",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 2])],
    [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, width])],
    [numpy_helper.from_array(np.full((2, width), width, np.float32), "w")],
)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), f"width_{width}.onnx")
