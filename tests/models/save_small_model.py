"""Saves y = relu(x @ w) to the given file. w is [2, 20], with the rows 0, 1, ..., 19 and -1, -1, ..., -1."""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

weight = numpy_helper.from_array(np.array([range(20), [-1] * 20], np.float32), "w")
nodes = [helper.make_node("MatMul", ["x", "w"], ["product"]), helper.make_node("Relu", ["product"], ["y"])]
x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 2])
y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 20])
onnx.save(helper.make_model(helper.make_graph(nodes, "small", [x], [y], [weight])), sys.argv[1])
