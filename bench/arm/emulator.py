"""Runs a program under qemu-user with count_blocks.cpp."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cores import AARCH64, Core
from counts import Counts, read_counts

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parents[1] / "build/bench/arm"
CROSS_LIBRARIES = Path("/usr/aarch64-linux-gnu")
# qemu executes x86's `rep movsb` once for each byte, so glibc is told to copy and fill with vectors.
NO_STRING_INSTRUCTIONS = ":".join(f"glibc.cpu.x86_rep_{name}_threshold={2**30}" for name in ("movsb", "stosb"))


def compiled(source: str, name: str, *options: str) -> Path:
    """Builds a source of this folder for the host, if it has changed."""
    product = FOLDER / name
    if not product.exists() or product.stat().st_mtime < (HERE / source).stat().st_mtime:
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(["g++", "-std=c++20", "-O2", *options, HERE / source, "-o", product], check=True)
    return product


@dataclass
class Emulator:
    core: Core
    root: Path = CROSS_LIBRARIES  # An Arm program sees the files in here in place of the host's.
    environment: dict[str, str] = field(default_factory=dict)

    def command(self) -> list[str]:
        qemu = f"qemu-{self.core.architecture.name}"
        if self.core.architecture != AARCH64:
            return [qemu, "-cpu", self.core.qemu_cpu, "-E", f"GLIBC_TUNABLES={NO_STRING_INSTRUCTIONS}"]
        return [qemu, "-cpu", f"{self.core.qemu_cpu},midr={self.core.midr:#x}", "-L", str(self.root)]

    def count(
        self, program: Sequence[str | Path], marker: str | None = None, quiet: bool = False, enough: int = 0
    ) -> list[Counts]:
        """What the program executes before, between and after its system calls named `marker`.

        It is ended after an interval between two of them that has more than `enough` instructions.
        """
        plugin = compiled("count_blocks.cpp", "count_blocks.so", "-shared", "-fPIC")
        with tempfile.NamedTemporaryFile("r") as file:
            options = f"{plugin},out={file.name}"
            if marker:
                options += f",marker={dict(self.core.architecture.system_calls)[marker]}"
            if enough:
                options += f",enough={enough}"
            command = [*self.command(), "-plugin", options, *program]
            subprocess.run(command, check=True, capture_output=quiet, text=True, env=os.environ | self.environment)
            return read_counts(file)


def last_run(intervals: list[Counts]) -> Counts:
    """Of a program that makes the marker's call before and after each run: the last long interval between two."""
    between = intervals[1:-1]
    if not between:
        raise SystemExit("The program did not make the marker's system call twice")
    longest = max(interval.instructions() for interval in between)
    run = next(interval for interval in reversed(between) if interval.instructions() > longest / 10)
    if run.on_other_threads > run.instructions() / 100:
        raise SystemExit("The program shared its run among threads, and only the first is costed")
    return run
