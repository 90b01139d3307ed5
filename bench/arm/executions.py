"""One warm run of a model under qemu, by Ingot or by a peer. Emulation is slow, so each is kept on disk."""

import hashlib
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import runtimes
from accuracy import is_right
from cores import AARCH64, Core
from counts import Counts
from emulator import FOLDER, HERE, Emulator, last_run
from identity import root_for
from workloads import Workload

PACKAGES = FOLDER / "root"  # From peers.sh.
# Ingot prepares everything before its first run. So if that has this many instructions, a second would add nothing.
LONG_RUN = 20_000_000


@dataclass
class Execution:
    version: str
    counts: Counts | None = None
    problem: str = ""  # Why there are no counts.


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def kept(name: str, workload: Workload, execute: Callable[[], Execution]) -> Execution:
    path = FOLDER / "executions" / f"{name}-{workload.name}-{digest(workload.model)}.pickle"
    if not path.exists():
        start = time.monotonic()
        execution = execute()
        print(f"Emulated {name} on {workload.name} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(execution))
    loaded: Execution = pickle.loads(path.read_bytes())
    return loaded


def python_on(core: Core) -> tuple[Emulator, Path]:
    environment = {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}  # Compiling numpy each time is slow.
    if core.architecture != AARCH64:
        return Emulator(core, environment=environment), Path(sys.executable)
    environment["PYTHONHOME"] = str(PACKAGES / "usr")
    environment["PYTHONPATH"] = f"{PACKAGES / 'wheels'}:{HERE.parent / 'networks'}"
    return Emulator(core, root_for(core, PACKAGES), environment), PACKAGES / "usr/bin/python3"


def by_peer(name: str, core: Core, workload: Workload) -> Execution:
    def execute() -> Execution:
        emulator, python = python_on(core)
        with tempfile.NamedTemporaryFile("r") as file:
            program = [python, HERE / "peer_run.py", name, workload.folder, file.name]
            try:
                intervals = emulator.count(list(map(str, program)), "getppid", quiet=True)
            except subprocess.CalledProcessError as error:
                sys.exit(f"{name} ended with status {error.returncode} on {workload.name}:\n{error.stderr}")
            report = json.load(file)
        return Execution(report["version"], None if report["problem"] else last_run(intervals), report["problem"])

    version = digest(PACKAGES / "versions") if core.architecture == AARCH64 else runtimes.PEERS[name].version()
    return kept(f"{name}-{version}-{core.name}", workload, execute)


def copy_of(ingot: Path) -> Path:
    """Kept executions find their symbols in it, after the program has been built again."""
    copy = FOLDER / "programs" / f"ingot-{digest(ingot)}"
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ingot, copy)
    return copy


def by_ingot(ingot: Path, core: Core, workload: Workload, precision: str, check: bool) -> Execution:
    emulator = Emulator(core)
    options = ["--rounding=fast", f"--precision={precision}", *workload.shape_options()]
    runtime = runtimes.Dynamic("Ingot", [*emulator.command(), ingot], workload, 1, options)

    def check_outputs() -> Execution:
        return Execution("", problem="" if is_right(runtime, workload, precision != "f32") else "gives wrong outputs")

    def execute() -> Execution:
        # `ingot bench` reads the clock before and after each run.
        program: list[str | Path] = [ingot, "bench", *runtime.options, "--runs=1"]
        intervals = emulator.count(program, "clock_gettime", quiet=True, enough=LONG_RUN)
        return Execution(ingot.name, last_run(intervals))

    name = f"{ingot.name}-{precision}-{core.name}"
    try:
        if check and (checked := kept(f"{name}-outputs", workload, check_outputs)).problem:
            return checked
        return kept(name, workload, execute)
    except subprocess.CalledProcessError as error:
        return Execution(ingot.name, problem=f"ends with status {error.returncode} {error.stderr or ''}")
