#!/usr/bin/env bash
# Usage: check_float_flags.sh COMPILER... Each flag that can change a result is refused, and the others are not.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/probe.cpp" <<'END'
#if defined(BY_PRAGMA)
#pragma GCC optimize("fast-math")
#endif
#include <cstdio>
#include <ingot/backend/float_model.hpp>
int main() {
  const char* refusal = ingot::detail::float_model_refusal();
  std::puts(refusal != nullptr ? refusal : "accepted");
}
END

status=0
# expect TEXT FLAGS...: the compiler or the program says so. The headers are the system's, as in an installed package.
expect() {
  local flags said
  for flags in "${@:2}"; do
    # shellcheck disable=SC2086
    said=$("$compiler" -std=c++20 -O2 -isystem "$root/include" $flags "$work/probe.cpp" -o "$work/probe" 2>&1 &&
      "$work/probe") || true
    [[ $said == *"$1"* ]] || { echo "$compiler $flags: expected '$1', but got: $said" && status=1; }
  done
}

for compiler; do
  expect accepted -O0 -O3 "-ffast-math -fno-fast-math" "-fno-math-errno -fno-trapping-math -ffp-contract=fast"
  expect "Ingot is wrong" -ffast-math -funsafe-math-optimizations "-ffast-math -fno-finite-math-only" \
    -ffinite-math-only -freciprocal-math -fno-signed-zeros "-fassociative-math -fno-signed-zeros -fno-trapping-math"
  if "$compiler" --version | grep -q clang; then
    expect accepted -ffp-model=strict
    expect "Ingot is wrong" -fno-honor-nans -fno-honor-infinities -fapprox-func -ffp-model=fast -ffp-eval-method=double
  else
    expect "Ingot is wrong" -fsingle-precision-constant -DBY_PRAGMA
    [[ $(uname -m) != x86_64 ]] || expect "Ingot is wrong" -mfpmath=387
  fi
done
exit "$status"
