"""Quantises a float ONNX model with one input to 8 bits, with ONNX Runtime's calibrator.

Usage: quantise.py FLOAT.onnx SAMPLES.npy OUTPUT.onnx. The samples are typical inputs, stacked along the first axis.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization


class Samples(quantization.CalibrationDataReader):
    def __init__(self, name: str, samples: NDArray[np.float32]) -> None:
        self.feeds = ({name: sample[None]} for sample in samples)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def quantise(model: Path, samples: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # This folds each batch norm into its convolution, which would otherwise stay in f32 between two conversions.
        prepared = Path(folder, "prepared.onnx")
        quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            output,
            Samples(onnx.load(prepared).graph.input[0].name, np.load(samples)),
            quant_format=quantization.QuantFormat.QDQ,
            activation_type=quantization.QuantType.QInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    quantise(*map(Path, sys.argv[1:]))
