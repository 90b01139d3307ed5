"""CLBlast's batched f32 matmul on the first NVIDIA OpenCL device, through its C interface."""

import ctypes
import statistics
import sys
import time
from ctypes import byref, c_float, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
from numpy.typing import NDArray

PLATFORM_NAME, DEVICE_TYPE_GPU, COPY_HOST_POINTER = 0x0902, 4, 32
ROW_MAJOR, AS_STORED, TRANSPOSED = 101, 111, 112


def require_success(status: int) -> None:
    if status != 0:
        sys.exit(f"CLBlast or OpenCL failed with the status {status}")


class Clblast:
    """It runs with the parameters that come with the library; nothing is tuned."""

    def __init__(self, left: NDArray[np.float32], right: NDArray[np.float32], transposed: bool) -> None:
        self.opencl = ctypes.CDLL("libOpenCL.so.1")
        self.library = ctypes.CDLL("libclblast.so.1")
        for function in (self.opencl.clCreateContext, self.opencl.clCreateCommandQueue, self.opencl.clCreateBuffer):
            function.restype = c_void_p
        device = self.find_device()
        context = c_void_p(self.opencl.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(self.opencl.clCreateCommandQueue(context, device, c_uint64(0), None))
        batch, m, k = left.shape
        n = right.shape[1 if transposed else 2]
        self.output = np.zeros((batch, m, n), np.float32)

        def matrices(array: NDArray[np.float32]) -> list[c_void_p | c_size_t]:
            flags, data = c_uint64(COPY_HOST_POINTER), c_void_p(array.ctypes.data)
            buffer = self.opencl.clCreateBuffer(context, flags, c_size_t(array.nbytes), data, None)
            return [c_void_p(buffer), c_size_t(0), c_size_t(array.shape[2]), c_size_t(array[0].size)]

        a, b, c = matrices(left), matrices(right), matrices(self.output)
        layout = [ROW_MAJOR, AS_STORED, TRANSPOSED if transposed else AS_STORED, *map(c_size_t, (m, n, k))]
        if batch == 1:
            self.function = self.library.CLBlastSgemm
            self.arguments = [*layout, c_float(1), *a[:3], *b[:3], c_float(0), *c[:3]]
        else:
            self.function = self.library.CLBlastSgemmStridedBatched
            self.arguments = [*layout, c_float(1), *a, *b, c_float(0), *c, c_size_t(batch)]
        self.seconds(1)
        size, data = c_size_t(self.output.nbytes), c_void_p(self.output.ctypes.data)
        require_success(self.opencl.clEnqueueReadBuffer(self.queue, c[0], 1, c_size_t(0), size, data, 0, None, None))

    def find_device(self) -> c_void_p:
        platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
        require_success(self.opencl.clGetPlatformIDs(16, platforms, byref(count)))
        for platform in map(c_void_p, platforms[: count.value]):
            name = ctypes.create_string_buffer(256)
            require_success(self.opencl.clGetPlatformInfo(platform, PLATFORM_NAME, c_size_t(256), name, None))
            if b"NVIDIA" in name.value:
                require_success(self.opencl.clGetDeviceIDs(platform, c_uint64(DEVICE_TYPE_GPU), 1, byref(device), None))
                return device
        sys.exit("there is no NVIDIA OpenCL platform")

    def seconds(self, runs: int) -> float:
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            require_success(self.function(*self.arguments, byref(self.queue), None))
            require_success(self.opencl.clFinish(self.queue))
            times.append(time.perf_counter() - start)
        return statistics.median(times)
