"""Ingot and its peers behind one interface. Each holds its inputs already, so that only the run is timed.

As a script, `runtimes.py PEER FOLDER THREADS` prints what it costs that peer to get a first result.
"""

import ctypes
import importlib
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
from workloads import Workload, numbered

# Without this package OpenVINO sends no usage reports, and None here makes its import fail.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Nor does ONNX Runtime, which would start a thread for them.

IS_ARM = platform.machine() == "aarch64"


class UnreadableModel(Exception):
    """A peer knows the model's format, but not all that is in it."""


def memory_of(process: int | str, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


class Runtime(ABC):
    name: str

    @abstractmethod
    def outputs(self) -> list[np.ndarray]:
        """The results of a run."""

    @abstractmethod
    def seconds(self, runs: int) -> float:
        """The median time of so many runs."""


class Compiled(Runtime):
    """A process of serve.hpp."""

    def __init__(self, name: str, program: Path, workload: Workload, threads: int) -> None:
        self.name = name
        self.folder = program.parent
        command: list[str | Path] = [program, str(threads), self.folder, *workload.tensors("input")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.first_result = (self.answer(), memory_of(self.process.pid, "VmHWM"))

    def answer(self) -> float:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"Ingot's program ended with status {self.process.wait()}")
        return float(line)

    def outputs(self) -> list[np.ndarray]:
        return [np.load(path) for path in numbered(self.folder, "output")]

    def seconds(self, runs: int) -> float:
        print(runs, file=self.process.stdin, flush=True)
        return self.answer()

    def close(self) -> None:
        self.process.communicate()


class Dynamic(Runtime):
    """The program `ingot`, which runs a DynamicNetwork. `ingot` is the command that starts it."""

    def __init__(
        self, name: str, ingot: Sequence[str | Path], workload: Workload, threads: int, options: list[str]
    ) -> None:
        self.name = name
        self.ingot = ingot
        self.options = [str(workload.model), f"--threads={threads}", *options]
        self.options += [f"--input={path}" for path in workload.tensors("input")]

    def outputs(self) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.check_output([*self.ingot, "run", *self.options, "--output-dir", folder])
            return [np.load(path) for path in numbered(Path(folder), "output")]

    def seconds(self, runs: int) -> float:
        report = subprocess.check_output([*self.ingot, "bench", *self.options, "--json", f"--runs={runs}"])
        return float(json.loads(report)["median_us"]) * 1e-6


class Peer(Runtime):
    """A runtime called from Python."""

    module: str
    formats: tuple[str, ...]

    def __init__(self, workload: Workload, threads: int, call_seconds: float = 0.0, defaults: bool = False) -> None:
        """With `defaults` it chooses its own precision, and else it computes floats in f32."""
        self.defaults = defaults
        self.call_seconds = call_seconds
        path = self.file_of(workload)
        assert path
        inputs = workload.inputs()
        if path != workload.model:  # The TFLite copy of a seeded network has its channels last.
            inputs = [np.ascontiguousarray(image.transpose(0, 2, 3, 1)) for image in inputs]
        self.load(self.library(), path, inputs, threads)

    @classmethod
    def library(cls) -> ModuleType:
        """Raises ModuleNotFoundError if the peer is not installed."""
        return importlib.import_module(cls.module)

    @classmethod
    def version(cls) -> str:
        cls.library()
        return str(sys.modules[cls.module.split(".")[0]].__version__).split("-")[0]

    @classmethod
    def file_of(cls, workload: Workload) -> Path | None:
        return next(filter(None, map(workload.file, cls.formats)), None)

    @classmethod
    def reads(cls, workload: Workload) -> bool:
        try:
            return bool(cls.file_of(workload) and cls(workload, 1))
        except UnreadableModel:
            return False

    @classmethod
    def first_result(cls, workload: Workload, threads: int) -> tuple[float, int]:
        """The seconds and the peak bytes up to a first result, in a new process.

        The time starts after the imports. The bytes leave out Python and numpy, but not the peer's own libraries.
        """
        command = [sys.executable, __file__, cls.name, str(workload.folder), str(threads)]
        seconds, memory = subprocess.check_output(command, stderr=subprocess.DEVNULL).split()
        return float(seconds), int(memory)

    @abstractmethod
    def load(self, library: ModuleType, path: Path, inputs: list[np.ndarray], threads: int) -> None: ...

    @abstractmethod
    def run(self) -> None: ...

    def seconds(self, runs: int) -> float:
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            self.run()
            times.append(time.perf_counter() - start)
        return statistics.median(times) - self.call_seconds


class OnnxRuntime(Peer):
    name = "ONNX Runtime"
    module = "onnxruntime"
    formats = ("onnx",)

    def load(self, library: ModuleType, path: Path, inputs: list[np.ndarray], threads: int) -> None:
        options = library.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self.session = library.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.binding = self.session.io_binding()
        self.inputs = inputs
        for port, value in zip(self.session.get_inputs(), inputs, strict=True):
            self.binding.bind_cpu_input(port.name, value)
        for port in self.session.get_outputs():
            self.binding.bind_output(port.name)

    def run(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def outputs(self) -> list[np.ndarray]:
        self.run()
        return list(self.binding.copy_outputs_to_cpu())


class OpenVino(Peer):
    name = "OpenVINO"
    module = "openvino"
    formats = ("onnx", "tflite")

    def load(self, library: ModuleType, path: Path, inputs: list[np.ndarray], threads: int) -> None:
        # Left alone it uses only one thread of each core, and picks bf16 where the CPU has that.
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True}
        if not self.defaults:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        core = library.Core()
        model = core.read_model(path)
        model.reshape({index: list(value.shape) for index, value in enumerate(inputs)})  # Fixed shapes are faster.
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()
        for index, value in enumerate(inputs):
            self.request.get_input_tensor(index).data[...] = value

    def run(self) -> None:
        self.request.infer(share_outputs=True)

    def outputs(self) -> list[np.ndarray]:
        self.run()
        return [np.array(tensor.data) for tensor in self.request.output_tensors]


class LiteRt(Peer):
    name = "LiteRT"
    module = "ai_edge_litert.interpreter"
    formats = ("tflite",)

    def load(self, library: ModuleType, path: Path, inputs: list[np.ndarray], threads: int) -> None:
        self.interpreter = library.Interpreter(str(path), num_threads=threads)
        self.interpreter.allocate_tensors()
        for port, value in zip(self.interpreter.get_input_details(), inputs, strict=True):
            self.interpreter.set_tensor(port["index"], value)

    def run(self) -> None:
        self.interpreter.invoke()

    def outputs(self) -> list[np.ndarray]:
        self.run()
        return [self.interpreter.get_tensor(port["index"]) for port in self.interpreter.get_output_details()]


class ArmNn(Peer):
    """Debian's build, on the Compute Library. The reference back end takes the layers that this refuses."""

    name = "Arm NN"
    module = "pyarmnn"
    formats = ("tflite",)

    @classmethod
    def library(cls) -> ModuleType:
        sys.path.append("/usr/lib/python3/dist-packages")  # A virtual environment does not see Debian's packages.
        return super().library()

    @staticmethod
    def set_threads(threads: int) -> None:
        """Arm NN 20.08 has no option for it, so this calls Scheduler::get().set_num_threads(threads)."""
        compute = ctypes.CDLL("libarm_compute.so.20")
        scheduler = ctypes.CFUNCTYPE(ctypes.c_void_p)(("_ZN11arm_compute9Scheduler3getEv", compute))()
        compute["_ZN11arm_compute12CPPScheduler15set_num_threadsEj"](ctypes.c_void_p(scheduler), threads)

    def load(self, library: ModuleType, path: Path, inputs: list[np.ndarray], threads: int) -> None:
        self.set_threads(threads)
        self.runtime = library.IRuntime(library.CreationOptions())
        parser = library.ITfLiteParser()
        try:
            network = parser.CreateNetworkFromBinaryFile(str(path))
            backends, options = [library.BackendId("CpuAcc"), library.BackendId("CpuRef")], library.OptimizerOptions()
            optimised, _ = library.Optimize(network, backends, self.runtime.GetDeviceSpec(), options)
            self.network, _ = self.runtime.LoadNetwork(optimised)
        except RuntimeError as error:
            raise UnreadableModel(" ".join(str(error).split())) from error
        ports = [parser.GetNetworkInputBindingInfo(0, name) for name in parser.GetSubgraphInputTensorNames(0)]
        self.inputs = library.make_input_tensors(ports, inputs)
        ports = [parser.GetNetworkOutputBindingInfo(0, name) for name in parser.GetSubgraphOutputTensorNames(0)]
        self.results = library.make_output_tensors(ports)

    def run(self) -> None:
        self.runtime.EnqueueWorkload(self.network, self.inputs, self.results)

    def outputs(self) -> list[np.ndarray]:
        self.run()
        return [np.array(tensor.get_memory_area()) for _, tensor in self.results]


PEERS: dict[str, type[Peer]] = {"onnxruntime": OnnxRuntime, "openvino": OpenVino, "litert": LiteRt, "armnn": ArmNn}
USUAL_PEERS = [name for name in PEERS if IS_ARM or name != "armnn"]


def print_first_result(name: str, folder: str, threads: str) -> None:
    peer = next(peer for peer in PEERS.values() if peer.name == name)
    before = memory_of("self", "VmRSS")
    peer.library()
    start = time.perf_counter()
    runtime = peer(Workload(Path(folder)), int(threads))
    runtime.run()
    print(time.perf_counter() - start, memory_of("self", "VmHWM") - before)


if __name__ == "__main__":
    print_first_result(*sys.argv[1:])
