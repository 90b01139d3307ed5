"""Checks that each of the given headers compiles alone, without warnings.

A few much-included headers are precompiled. A header starts from one only if it includes that one anyway.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from check_includes import HEADERS, includes_in

COMPILER = ["clang++-19", "-std=c++20", f"-I{HEADERS}", "-isystem", "/usr/include/eigen3", "-Wall", "-Wextra"]
COMPILER += ["-Wpedantic", "-Werror", "-fpch-instantiate-templates", "-x", "c++-header"]
# The cost of parsing a library, in ordinary headers.
COSTS = {"Eigen/": 60, "xsimd/": 30, "CL/": 30, "nlohmann/": 30, "flatbuffers/": 10}


@cache
def reached_by(header: str) -> frozenset[str]:
    direct = includes_in((HEADERS / header).read_text(encoding="utf-8")) if header.startswith("ingot/") else []
    return frozenset(direct).union(*map(reached_by, direct))


@cache
def cost_of(header: str) -> int:
    return 30 + sum(COSTS.get(included.split("/")[0] + "/", 1) for included in reached_by(header))


def choose_bases(headers: list[str]) -> dict[str, str]:
    """For each header that gains by it, the one to start from. Bases are added while each saves more than it costs."""
    bases: dict[str, str] = {}

    def gain(header: str, base: str) -> int:
        return max(0, cost_of(base) - (cost_of(bases[header]) if header in bases else 0))

    def net_gain(base: str) -> int:
        return sum(gain(header, base) for header in headers if base in reached_by(header)) - 2 * cost_of(base)

    while net_gain(best := max(headers, key=net_gain)) > 0:
        bases |= {header: best for header in headers if best in reached_by(header) and gain(header, best) > 0}
    return bases


def main() -> None:
    headers = [Path(argument).resolve().relative_to(HEADERS).as_posix() for argument in sys.argv[1:]]
    bases = choose_bases(headers)
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        precompiled = {base: f"{folder}/{base.replace('/', '.')}.pch" for base in bases.values()}

        def compiles(header: str) -> bool:
            if header in precompiled:
                options = ["-o", precompiled[header]]
            else:
                options = ["-fsyntax-only", *(["-include-pch", precompiled[bases[header]]] if header in bases else [])]
            return subprocess.run([*COMPILER, *options, HEADERS / header]).returncode == 0

        for group in (list(precompiled), [header for header in headers if header not in precompiled]):
            if not all(list(pool.map(compiles, group))):
                sys.exit(1)


if __name__ == "__main__":
    main()
