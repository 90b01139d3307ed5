#!/usr/bin/env bash
# Usage: check.sh WAY DEPENDENCY_INCLUDE_FOLDER...
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Working on copies shows that nothing leans on the source tree.
mkdir source
cp -r "$root"/{CMakeLists.txt,cmake,include} source
cp -r "$root/tests/package/consumer" consumer

without_components=(-DCMAKE_DISABLE_FIND_PACKAGE_{nlohmann_json,OpenCL,OpenCLHeaders,OpenCLHeadersCpp}"=ON")

install_and_move() {
  cmake -S source -B source/build -G Ninja -DINGOT_BUILD_CLI=OFF "${without_components[@]}"
  cmake --install source/build --prefix "$work/installed"
  mv installed "moved package"
  rm -r source
  export CMAKE_PREFIX_PATH="$work/moved package"
}

build_and_run() {
  cmake -S consumer -B build -G Ninja "$@"
  cmake --build build --parallel 1
  build/consumer
}

# expect_model_result FACTOR [CMAKE_OPTION...]
expect_model_result() {
  [[ -d "with models" ]] || cp -r "$root/tests/package/with_models" "with models"
  "$PYTHON" "$root/tests/package/save_model.py" "with models/the models" "$1"
  [[ -d "the build" ]] || cmake -S "with models" -B "the build" "${@:2}"
  cmake --build "the build" --parallel 1 --target run
  diff "the build/result.txt" - <<<"$1 $((2 * $1)) $1"
}

case $1 in
  find_package)
    install_and_move
    build_and_run "${without_components[@]}"
    ;;
  components)
    install_and_move
    if cmake -S consumer -B refused -G Ninja -DEVERY_HEADER=ON "${without_components[@]}" 2>errors; then
      echo "find_package accepted components whose dependencies are missing" >&2
      exit 1
    fi
    grep 'The component opencl needs OpenCL::' errors
    build_and_run -DEVERY_HEADER=ON
    ;;
  add_model)
    install_and_move
    expect_model_result 3 -G Ninja
    expect_model_result 5
    ;;
  add_model_cross)
    expect_model_result 3 -G "Unix Makefiles" -DINGOT_SOURCE="$work/source" \
      --toolchain "$root/cmake/aarch64-toolchain.cmake"
    expect_model_result 5
    ;;
  fetch_content)
    git -C source init --quiet --initial-branch=main
    git -C source add .
    git -C source -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --quiet -m Ingot
    build_and_run -DINGOT_URL="file://$work/source" "${without_components[@]}"
    ;;
  plain_include)
    shift
    "${CXX:-c++}" -std=c++20 -fno-exceptions -Isource/include "${@/#/-I}" consumer/network.cpp -o consumer/consumer
    consumer/consumer
    ;;
  *)
    echo "unknown way: $1" >&2
    exit 2
    ;;
esac
