#!/usr/bin/env bash
# Builds the microcontroller example in ./firmware and runs it. Usage: check_firmware.sh MODEL_FOLDER INGOT PYTHON
# The firmware has no system calls to link, so a heap, a file or an exception would fail the build.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
[[ -f $1/model.tflite ]] || exit 77

cmake -S "$root/examples/microcontroller" -B firmware -G Ninja --log-level=WARNING \
  --toolchain "$root/cmake/cortex-m4-toolchain.cmake" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
  -DMODEL="$1/model.tflite" -DINGOT_GENERATOR="$2"
cmake --build firmware
"$3" "$root/examples/microcontroller/emulate.py" firmware/firmware "$1"

# refuse_headers OBJECT PATTERN
refuse_headers() {
  local headers
  headers=$(ninja -C firmware -t deps "$1")
  grep -q ingot/tensor/status.hpp <<<"$headers"
  if grep -E "/($2)$" <<<"$headers"; then
    echo "$1 must not include these" >&2
    exit 1
  fi
}
system='thread|mutex|condition_variable|chrono|iostream|fstream|filesystem|unistd.h'
refuse_headers CMakeFiles/firmware.dir/firmware.cpp.obj "$system|ostream|sstream|string|memory|stdio.h"
refuse_headers CMakeFiles/ingot_firmware_classifier.dir/ingot_models/firmware/classifier_kernels.cpp.obj "$system"
