"""Ingot and its peers behind one interface. Each holds its input already, so that only the run is timed."""

import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from workloads import Workload


class Runtime(ABC):
    name: str

    @abstractmethod
    def output(self) -> np.ndarray:
        """The result of a run."""

    @abstractmethod
    def seconds(self, runs: int) -> float:
        """The median time of so many runs."""


class Ingot(Runtime):
    """A process of network.cpp."""

    name = "Ingot"

    def __init__(self, program: Path, workload: Workload, threads: int) -> None:
        self.folder = workload.folder / workload.name
        (self.folder / "weights").mkdir(parents=True, exist_ok=True)
        for name, tensor in workload.module.state_dict().items():
            np.save(self.folder / "weights" / f"{name}.npy", tensor.numpy())
        np.save(self.folder / "input.npy", workload.channels_last_image)
        command = [str(program.resolve()), str(threads), str(self.folder)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def output(self) -> np.ndarray:
        self.seconds(1)
        return np.array(np.load(self.folder / "output.npy"))

    def seconds(self, runs: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(runs, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"Ingot's program ended with status {self.process.wait()}")
        return float(answer)

    def close(self) -> None:
        self.process.communicate()


class Peer(Runtime):
    """A runtime called from Python. Constructing one that is not installed raises ModuleNotFoundError."""

    version: str

    def __init__(self, workload: Workload, threads: int, call_seconds: float = 0.0) -> None:
        self.call_seconds = call_seconds
        self.load(workload, threads)

    @abstractmethod
    def load(self, workload: Workload, threads: int) -> None: ...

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

    def load(self, workload: Workload, threads: int) -> None:
        import onnxruntime

        self.version = onnxruntime.__version__
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(workload.onnx_file, options, providers=["CPUExecutionProvider"])
        self.binding = self.session.io_binding()
        self.image = workload.image.numpy()
        self.binding.bind_cpu_input("x", self.image)
        self.binding.bind_output("y")

    def run(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def output(self) -> np.ndarray:
        self.run()
        return np.array(self.binding.copy_outputs_to_cpu()[0])


class OpenVino(Peer):
    name = "OpenVINO"

    def load(self, workload: Workload, threads: int) -> None:
        # Without this package OpenVINO sends no usage reports, and None here makes its import fail.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        self.version = openvino.__version__.split("-")[0]
        # Left alone it picks bf16 on some chips, and uses only one thread of each core.
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
        }
        self.request = openvino.Core().compile_model(workload.onnx_file, "CPU", settings).create_infer_request()
        self.request.get_input_tensor().data[...] = workload.image.numpy()

    def run(self) -> None:
        self.request.infer(share_outputs=True)

    def output(self) -> np.ndarray:
        self.run()
        return np.array(self.request.get_output_tensor().data)


class LiteRt(Peer):
    name = "LiteRT"

    def load(self, workload: Workload, threads: int) -> None:
        import ai_edge_litert
        from ai_edge_litert.interpreter import Interpreter
        from tflite_export import to_tflite

        self.version = ai_edge_litert.__version__
        self.interpreter = Interpreter(model_content=to_tflite(workload.module, workload.image), num_threads=threads)
        self.interpreter.allocate_tensors()
        self.interpreter.set_tensor(self.interpreter.get_input_details()[0]["index"], workload.channels_last_image)

    def run(self) -> None:
        self.interpreter.invoke()

    def output(self) -> np.ndarray:
        self.run()
        return np.array(self.interpreter.get_tensor(self.interpreter.get_output_details()[0]["index"]))


PEERS: dict[str, type[Peer]] = {"onnxruntime": OnnxRuntime, "openvino": OpenVino, "litert": LiteRt}
