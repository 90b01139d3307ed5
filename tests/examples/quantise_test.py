"""The manual's recipe for quantising a float model, on a small residual network. INGOT names the program."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

RECIPE = Path(__file__).resolve().parents[2] / "examples/quantisation/quantise.py"
RANDOM = np.random.default_rng(1)


def save_float_model(file: Path) -> None:
    shapes = {"w1": (16, 3, 3, 3), "w2": (16, 16, 3, 3), "w3": (10, 16), "b3": (10,), "shift": (16,), "mean": (16,)}
    weights = {name: RANDOM.normal(0, 0.2, shape) for name, shape in shapes.items()}
    weights |= {name: RANDOM.uniform(0.5, 2, 16) for name in ["scale", "variance"]}
    nodes = [
        helper.make_node("Conv", ["x", "w1"], ["a"], pads=[1] * 4),
        helper.make_node("BatchNormalization", ["a", "scale", "shift", "mean", "variance"], ["b"]),
        helper.make_node("Relu", ["b"], ["c"]),
        helper.make_node("Conv", ["c", "w2"], ["d"], pads=[1] * 4),
        helper.make_node("Add", ["c", "d"], ["e"]),
        helper.make_node("GlobalAveragePool", ["e"], ["f"]),
        helper.make_node("Flatten", ["f"], ["g"]),
        helper.make_node("Gemm", ["g", "w3", "b3"], ["y"], transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 16, 16])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 10])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file)


def ingot(*arguments: str | Path) -> str:
    return subprocess.check_output([os.environ["INGOT"], *arguments], text=True)


def peer(model: Path, x: NDArray[np.float32]) -> NDArray[np.float32]:
    """Unoptimised, so that it computes each pattern as ONNX defines it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return np.asarray(onnxruntime.InferenceSession(model, options).run(None, {"x": x})[0])


class RecipeTest(unittest.TestCase):
    def test_its_model_runs_on_integers_and_stays_near_the_float_one(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        reals, integers = folder / "float.onnx", folder / "int8.onnx"
        save_float_model(reals)
        samples = RANDOM.normal(size=(33, 3, 16, 16)).astype(np.float32)
        np.save(folder / "samples.npy", samples[1:])
        np.save(folder / "x.npy", samples[:1])
        subprocess.run([sys.executable, RECIPE, reals, folder / "samples.npy", integers], check=True)

        plan = ingot("inspect", integers)
        self.assertEqual(re.findall(r"(?:conv2d|dense)\S* +[\d,]+ +(\w+)\[", plan), ["i8"] * 3, plan)
        self.assertIn("steps on reference: 0", plan)

        ingot("run", integers, "--input", folder / "x.npy", "--output-dir", folder)
        actual, exact = np.load(folder / "output_0.npy"), peer(reals, samples[:1])
        (step,) = (numpy_helper.to_array(t) for t in onnx.load(integers).graph.initializer if t.name == "y_scale")
        self.assertLessEqual(np.rint(np.abs(actual - peer(integers, samples[:1])) / step).max(), 1)
        self.assertLess(np.linalg.norm(actual - exact), 0.05 * np.linalg.norm(exact))


if __name__ == "__main__":
    unittest.main()
