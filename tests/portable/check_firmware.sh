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

system='thread|mutex|condition_variable|chrono|filesystem|unistd.h|stdio.h|cstdio|[a-z]*stream|streambuf|ios'
system_headers() { tr ' ' '\n' | { grep -E "/($system)$" || true; } | sed 's|.*/||' | sort -u; }

# The kernels' source is planned by the compiler, with code that names strings, shared pointers and ranges. It may have
# only what the standard library's headers for those bring with them. Any other source may have nothing.
brought=$(printf '#include <%s>\n' memory ranges string | arm-none-eabi-g++ -std=c++20 -xc++ -M - | system_headers)
mapfile -t objects < <(cd firmware && find . -name '*.obj' -path '*firmware*' -printf '%P\n')
((${#objects[@]} == 4))
for object in "${objects[@]}"; do
  headers=$(ninja -C firmware -t deps "$object")
  grep -q VALID <<<"$headers"
  allowed=$([[ $object != *_kernels.cpp.obj ]] || echo "$brought")
  refused=$(comm -23 <(system_headers <<<"$headers") <(echo "$allowed"))
  if [[ -n $refused || $headers == */Eigen/* ]]; then
    echo "$object must not include ${refused:-Eigen}" >&2
    exit 1
  fi
done
