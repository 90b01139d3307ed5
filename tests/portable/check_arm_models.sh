#!/usr/bin/env bash
# Builds the program ingot for all of Arm's levels, and runs every shared model and the language models on three CPUs.
# Usage: check_arm_models.sh SHARED PYTHON [LANGUAGE_PYTHON]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
[[ -d $1/models ]] || exit 77

cmake -S "$root" -B program -G Ninja --log-level=WARNING --toolchain "$root/cmake/aarch64-toolchain.cmake" -DINGOT_ARCH=all
cmake --build program
export PROGRAM=$PWD/program/emulated
# shellcheck disable=SC2016
printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu "$(dirname "$0")/ingot" "$@"\n' >"$PROGRAM"
chmod +x "$PROGRAM"
for cpu in cortex-a53 neoverse-n1 max; do
  export QEMU_CPU=$cpu
  "$2" "$root/tests/models/check.py" "$PROGRAM" cpu "$1" "$1"/models/*/ "$1"/cases/*/
  [[ -z ${3-} ]] || "$3" -B "$root/tests/language/gguf_test.py"
done
