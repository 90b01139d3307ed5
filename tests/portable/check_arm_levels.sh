#!/usr/bin/env bash
# One binary must choose the best level of each emulated CPU. Usage: check_arm_levels.sh HALVING_MODEL INGOT
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

cmake -S "$here/arm" -B arm -G Ninja --log-level=WARNING --toolchain "$here/../../cmake/aarch64-toolchain.cmake" \
  -DMODEL="$1" -DINGOT_GENERATOR="$2"
cmake --build arm --parallel 1
for pair in cortex-a53:neon neoverse-n1:neon_dot max:neon_i8mm; do
  diff <(echo "${pair#*:}: -25 -5 15") <(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu "${pair%:*}" arm/levels)
done
