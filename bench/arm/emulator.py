"""Runs a program under qemu-user with count_blocks.cpp."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cores import AARCH64, Core
from counts import Counts, read_counts

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parents[1] / "build/bench/arm"
CROSS_LIBRARIES = Path("/usr/aarch64-linux-gnu")


def is_stale(product: Path, source: Path) -> bool:
    return not product.exists() or product.stat().st_mtime < source.stat().st_mtime


def plugin() -> Path:
    source, library = HERE / "count_blocks.cpp", FOLDER / "count_blocks.so"
    if is_stale(library, source):
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(["g++", "-std=c++20", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@dataclass
class Emulator:
    core: Core
    root: Path = CROSS_LIBRARIES  # An Arm program sees the files in here in place of the host's.

    def command(self) -> list[str]:
        qemu = f"qemu-{self.core.architecture.name}"
        if self.core.architecture != AARCH64:
            return [qemu, "-cpu", self.core.qemu_cpu]
        return [qemu, "-cpu", f"{self.core.qemu_cpu},midr={self.core.midr:#x}", "-L", str(self.root)]

    def count(self, program: Sequence[str | Path], marker: str | None = None, quiet: bool = False) -> list[Counts]:
        """What the program executes before, between and after its system calls named `marker`."""
        with tempfile.NamedTemporaryFile("r") as file:
            options = f"{plugin()},out={file.name}"
            if marker:
                options += f",marker={dict(self.core.architecture.system_calls)[marker]}"
            command = [*self.command(), "-plugin", options, *program]
            subprocess.run(command, check=True, capture_output=quiet, text=True)
            return read_counts(file)


def last_run(intervals: list[Counts]) -> Counts:
    """Of a program that makes the marker's call before and after each run: the last long interval between two."""
    between = intervals[1:-1]
    if not between:
        raise SystemExit("The program did not make the marker's system call twice")
    longest = max(interval.instructions() for interval in between)
    return next(interval for interval in reversed(between) if interval.instructions() > longest / 10)
