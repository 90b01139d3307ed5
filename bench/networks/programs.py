"""Compiles a model into a program that serves it as a `Network`."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload

ROOT = Path(__file__).resolve().parents[2]
MAIN = """\
#include "model.hpp"
#include "serve.hpp"

int main(int count, char** values) {
  const auto weights = [] { return model::weights(); };
  return bench::serve<model::graph, ingot::Precision::PRECISION>(weights, {values + 1, values + count});
}
"""


@dataclass
class Builder:
    ingot: Path
    folder: Path
    march: str

    def program(self, workload: Workload, rounding: str, precision: str) -> Path:
        return self.folder / f"{workload.name}-{rounding}-{precision}" / "serve"

    def build(self, workload: Workload, rounding: str, precision: str) -> None:
        """Does nothing if the program is newer than `ingot`, which depends on the same headers."""
        program = self.program(workload, rounding, precision)
        if program.exists() and program.stat().st_mtime > self.ingot.stat().st_mtime:
            return
        folder = program.parent
        folder.mkdir(parents=True, exist_ok=True)
        write: list[str | Path] = [self.ingot, "compile", workload.model, *workload.shape_options(), "--name=model"]
        write += ["--weights=file", f"--rounding={rounding}", "--output-dir", folder]
        subprocess.run(write, check=True, stdout=subprocess.DEVNULL)
        (folder / "main.cpp").write_text(MAIN.replace("PRECISION", precision))

        compiler = os.environ.get("CXX", "g++")
        command: list[str | Path] = [compiler, "-std=c++20", "-O2", f"-march={self.march}", "-DNDEBUG", "-pthread"]
        if "clang" in subprocess.check_output([compiler, "--version"], text=True):
            command += ["-fconstexpr-steps=2000000000"]
        else:
            command += ["-fconstexpr-ops-limit=4000000000", "-fconstexpr-loop-limit=100000000"]
        command += ["-I", ROOT / "include", "-I", Path(__file__).parent, "-isystem", "/usr/include/eigen3"]
        # A child of this process would count this one's peak memory as its own.
        usage = folder / "usage"
        measured: list[str | Path] = ["/usr/bin/time", "--format=%e %U %S %M", "--output", usage]
        if subprocess.run([*measured, *command, folder / "main.cpp", "-o", program], check=False).returncode != 0:
            sys.exit(f"{workload.name} did not compile")
        elapsed, user, system, kilobytes = map(float, usage.read_text().split())
        seconds = f"{elapsed:.0f} s ({user + system:.0f} s of CPU time)"
        print(f"Compiled {folder.name} in {seconds} and {kilobytes * 1024 / 1e9:.2f} GB", file=sys.stderr)
