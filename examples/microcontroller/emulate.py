"""Runs the firmware on an emulated Cortex-M4, checks its outputs, and prints its flash, RAM and instructions."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
QEMU = "qemu-system-arm -machine mps2-an386 -nographic -monitor none -serial none -semihosting -icount shift=0"


def section_sizes(firmware: Path) -> dict[str, int]:
    table = subprocess.run(["arm-none-eabi-size", "-A", firmware], check=True, capture_output=True, text=True).stdout
    return {row[0]: int(row[1]) for row in map(str.split, table.splitlines()) if row and row[0].startswith(".")}


def emulate(firmware: Path, inputs: Array, like: Array) -> tuple[Array, int, int]:
    """The outputs, in the type and shape of `like`; the most instructions of a run; and the bytes of stack."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs.tofile(folder / "inputs.bin")
        if subprocess.run([*QEMU.split(), "-kernel", firmware.resolve()], cwd=folder, check=False).returncode != 0:
            sys.exit(f"{firmware} failed")
        instructions, stack = np.fromfile(folder / "counts.bin", "<u4")
        return np.fromfile(folder / "outputs.bin", like.dtype).reshape(like.shape), int(instructions), int(stack)


def stacked(data: Path, name: str) -> Array:
    return np.stack([np.load(file) for file in sorted(data.glob(f"case*/{name}"))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firmware", type=Path)
    parser.add_argument("data", type=Path, help="a folder with case*/input_0.npy and output_0.npy, and maybe labelled/")
    parser.add_argument("--require-right", type=int, help="fail unless so many labelled samples are classified rightly")
    arguments = parser.parse_args()

    expected = stacked(arguments.data, "output_0.npy")
    outputs, instructions, stack = emulate(arguments.firmware, stacked(arguments.data, "input_0.npy"), expected)
    is_exact = np.issubdtype(expected.dtype, np.integer)
    if not (np.array_equal(outputs, expected) if is_exact else np.allclose(outputs, expected, rtol=1e-4, atol=1e-4)):
        sys.exit("the outputs are not the reference's")

    sizes = section_sizes(arguments.firmware)
    memory = sizes.get(".data", 0) + sizes[".bss"]
    print(f"{arguments.data.name} on an emulated Cortex-M4. These are counts, not times.")
    code, weights, startup = sizes[".text"], sizes[".weights"], sizes[".startup"]
    print(f"  flash: {code:,} bytes of code, {weights:,} of weights, {startup:,} of start-up")
    print(f"  RAM: {memory + stack:,} bytes, of which {stack:,} are stack")
    print(f"  instructions for one run: {instructions:,}")
    print(f"  {len(expected)} cases give the reference's outputs", flush=True)

    if arguments.require_right is not None:
        labelled = arguments.data / "labelled"
        labels = np.load(labelled / "labels.npy").ravel()
        scores, _, _ = emulate(arguments.firmware, np.load(labelled / "inputs.npy"), np.load(labelled / "outputs.npy"))
        right = int(np.sum(scores.reshape(len(labels), -1).argmax(axis=1) == labels))
        print(f"  {right:,} of {len(labels):,} labelled samples are right")
        if right != arguments.require_right:
            sys.exit(f"the reference gets {arguments.require_right} right")


if __name__ == "__main__":
    main()
