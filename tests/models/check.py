"""Checks a program against the models, cases, faults and refused files of the shared data folder."""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SKIPPED = 77

# What the message for each file in refuse/ must hold, besides the file's own name.
CAUSES = {
    "conv_channel_mismatch.onnx": "channel",
    "empty_file.onnx": "empty",
    "git_lfs_pointer.onnx": "Git LFS",
    "missing_external_data.onnx": "external data",
    "tensor_index_out_of_range.tflite": "out of range",
    "truncated_download.tflite": "truncated",
    "unknown_custom_op.tflite": "custom",
    "weights_shorter_than_shape.onnx": "shorter than its shape",
}

# The cases that the READMEs of the shared folder hold to less than the usual 1e-4.
TOLERANCES = {
    ("selfie_segmentation_f16", "case0"): 2e-4,  # Its expected values are only that good.
    ("causal_attention_mask_per_layer", "case0"): 1e-3,  # Twelve layers magnify each rounding.
}

# The SHA-256 of the scores that LiteRT 2.4.1's reference kernels give for the labelled samples of kws_i8. Those stored
# beside the samples come from TensorFlow Lite 2.19, whose fully connected layer rounds twice: 20 of 12,000 differ.
KEYWORD_SCORES = "e5fff36a6704b85ffaaa67107fd6999e1acb3a2f68d342298ca60a7460dd04d5"


def numbered(case, stem):
    return [case / f"{stem}_{index}.npy" for index in range(len(list(case.glob(f"{stem}_*.npy"))))]


def relative_error(actual, expected, axis=None):
    """The L2 error of the finite values, or the worst such along `axis`. NaN and infinities must sit where expected."""
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True) or not np.isfinite(actual[finite]).all():
        return np.inf
    actual, expected = (np.where(finite, values, 0).astype(np.float64) for values in (actual, expected))
    difference = np.linalg.norm(actual - expected, axis=axis)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0, difference / np.linalg.norm(expected, axis=axis)).max()


def judge(inputs, actual_file, expected_file):
    """Whether an output is right, and a figure that shows it."""
    actual, expected = np.load(actual_file), np.load(expected_file)
    model, case = expected_file.parts[-3:-1]
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False, f"{actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
    if model == "kws_hybrid":  # TFLite quantises its activations as it runs.
        return actual.argmax() == expected.argmax(), f"class {actual.argmax()} for {expected.argmax()}"
    if model == "squeezenet_qdq_i8":  # Its expected values were computed in float.
        difference = np.abs(actual - expected).max()
        return difference <= 0.05 and actual.argmax() == expected.argmax(), f"{difference:.3f}(absolute)"
    if not np.issubdtype(expected.dtype, np.floating):
        return np.array_equal(actual, expected), f"{np.count_nonzero(actual != expected)}(differ)"
    # Each pixel of this one is judged on its own scale, so that those which read the hot pixel hide no leak.
    error = relative_error(actual, expected, axis=1 if model == "winograd_hot_pixel" else None)
    has_f16 = any(tensor.dtype == np.float16 for tensor in [*inputs, expected])
    return error <= TOLERANCES.get((model, case), 1e-2 if has_f16 else 1e-4), f"{error:.1e}"


def check_case(command, folder, case):
    inputs, expected = numbered(case, "input"), numbered(case, "output")
    with tempfile.TemporaryDirectory() as results:
        finished = subprocess.run(command(folder, inputs, results), capture_output=True, text=True)
        actual = numbered(Path(results), "output")
        if finished.returncode != 0 or not expected or len(actual) != len(expected):
            verdicts = [(False, f"status {finished.returncode}, {len(actual)} outputs: {finished.stderr}")]
        else:
            tensors = [np.load(file) for file in inputs]
            verdicts = [judge(tensors, *pair) for pair in zip(actual, expected, strict=True)]
    passed = all(right for right, _ in verdicts)
    print("ok    " if passed else "FAILED", folder.name, case.name, *(figure for _, figure in verdicts), flush=True)
    return passed


def check_keywords(command, folder):
    """The labelled samples of kws_i8, as one batch."""
    with tempfile.TemporaryDirectory() as results:
        subprocess.run(command(folder, [folder / "labelled/inputs.npy"], results), check=True)
        scores = np.load(Path(results) / "output_0.npy")
    right = np.count_nonzero(scores.argmax(axis=1) == np.load(folder / "labelled/labels.npy"))
    passed = right == 901 and hashlib.sha256(scores.tobytes()).hexdigest() == KEYWORD_SCORES
    print("ok    " if passed else "FAILED", folder.name, f"{right} of {len(scores)} labelled samples")
    return passed


def check_refusal(program, file):
    finished = subprocess.run([program, "inspect", file], capture_output=True, text=True, timeout=60)
    cause = finished.stderr.replace(str(file), "")
    passed = finished.returncode == 1 and str(file) in finished.stderr and CAUSES[file.name] in cause
    print("ok    " if passed else "FAILED", f"status {finished.returncode}", finished.stderr.strip())
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("way", choices=["reference", "cpu", "opencl", "compiled", "refuse"])
    parser.add_argument("shared", type=Path)
    parser.add_argument("folders", nargs="*", type=Path, help="one for each model")
    arguments = parser.parse_args()
    if not (arguments.shared / "models").is_dir():
        print(f"Skipped: there is no {arguments.shared / 'models'}; set the CMake option INGOT_SHARED_DATA")
        return SKIPPED

    def command(folder, inputs, results):
        if arguments.way == "compiled":
            return [arguments.program, folder.name, results, *inputs]
        model = next(folder.glob("model.*"))
        options = [word for file in inputs for word in ("--input", file)]
        return [arguments.program, "run", model, "--backend", arguments.way, "--output-dir", results, *options]

    if arguments.way == "refuse":
        files = sorted(file for file in (arguments.shared / "refuse").iterdir() if file.suffix != ".md")
        results = [check_refusal(arguments.program, file) for file in files]
    else:
        cases = [(folder, case) for folder in arguments.folders for case in sorted(folder.glob("case*"))]
        results = [check_case(command, folder, case) for folder, case in cases]
        if arguments.way in ("cpu", "opencl"):
            results += [check_keywords(command, folder) for folder in arguments.folders if folder.name == "kws_i8"]
    print(f"{sum(results)} of {len(results)} passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
