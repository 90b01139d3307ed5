"""Usage: save_model.py FOLDER FACTOR. Saves y = x * FACTOR, whose factor is the content of scale.data."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

folder = Path(sys.argv[1])
factor = np.full(1, sys.argv[2], np.float32)
if (folder / "scale.onnx").exists():
    (folder / "scale.data").write_bytes(factor.tobytes())
else:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "width"]) for name in "xy")
    nodes = [helper.make_node("Mul", ["x", "factor"], ["y"])]
    graph = helper.make_graph(nodes, "scale", [x], [y], [numpy_helper.from_array(factor, "factor")])
    folder.mkdir()
    options = {"save_as_external_data": True, "location": "scale.data", "size_threshold": 0}
    onnx.save(helper.make_model(graph), str(folder / "scale.onnx"), **options)
