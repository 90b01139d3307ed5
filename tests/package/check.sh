#!/usr/bin/env bash
# Usage: check.sh WAY
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d --tmpdir "with space.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

# Working on copies shows that nothing leans on the source tree.
mkdir source
cp -r "$root"/{CMakeLists.txt,cmake,include} source
cp -r "$root/tests/package/consumer" consumer
cp "$root/examples/basics/hand_written_graph.cpp" consumer

without_components=(-DCMAKE_DISABLE_FIND_PACKAGE_{nlohmann_json,OpenCL,OpenCLHeaders,OpenCLHeadersCpp}"=ON")

install_and_move() {
  cmake -S source -B source/build -G Ninja -DINGOT_BUILD_CLI=OFF "${without_components[@]}"
  cmake --install source/build --prefix "$work/installed"
  mv installed "moved package"
  rm -r source
  export CMAKE_PREFIX_PATH="$work/moved package"
}

expect_exclusive_or() { diff <("$1") - <<<"result: 0 1 1 0"; }

build_and_run() {
  cmake -S consumer -B build -G Ninja "$@"
  cmake --build build --parallel 1
  expect_exclusive_or build/consumer
}

# expect_model_result FACTOR [CMAKE_OPTION...]
expect_model_result() {
  [[ -d "with models" ]] || cp -r "$root/tests/package/with_models" "with models"
  "$PYTHON" "$root/tests/package/save_model.py" "with models/the models" "$1"
  [[ -d "the build" ]] || cmake -S "with models" -B "the build" "${@:2}"
  cmake --build "the build" --parallel 1 --target run
  diff "the build/result.txt" - <<<"$1 $((2 * $1)) $1"
}

# run_imported_model [CMAKE_OPTION...]
run_imported_model() {
  "$PYTHON" "$root/tests/applications/save_small_models.py"
  "$PYTHON" -c 'import numpy; numpy.save("input.npy", numpy.float32([[2, 7], [-1, 4]]))'
  cmake -S "$root/examples/imported_model" -B build -G Ninja -DMODEL=small.onnx -DINGOT_GENERATOR="$INGOT" "$@"
  cmake --build build
  diff <(build/classify input.npy) - <<<"class 19 scores 31"
}

case $1 in
  imported_model)
    install_and_move
    run_imported_model -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Werror" "${without_components[@]}"
    ;;
  components)
    install_and_move
    if cmake -S consumer -B refused -G Ninja "${without_components[@]}" 2>errors; then
      echo "find_package accepted components whose dependencies are missing" >&2
      exit 1
    fi
    grep 'The component opencl needs OpenCL::' errors
    build_and_run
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
  pkg_config)
    install_and_move
    export PKG_CONFIG_PATH="$CMAKE_PREFIX_PATH/share/pkgconfig:${PKG_CONFIG_PATH-}"
    # pkg-config escapes the spaces in paths, as xargs expects.
    pkg-config --cflags --libs ingot |
      xargs "${CXX:-c++}" -std=c++20 -fno-exceptions consumer/hand_written_graph.cpp -o consumer/consumer
    expect_exclusive_or consumer/consumer

    version=$(pkg-config --modversion ingot)
    echo 'INGOT_VERSION_STRING' | "${CXX:-c++}" -E -P -include "$root/include/ingot/tensor/version.hpp" -xc++ - |
      tr -d '" ' | grep -Fx "$version"
    grep -F "set(PACKAGE_VERSION \"$version\")" "$CMAKE_PREFIX_PATH/share/cmake/ingot/ingot-config-version.cmake"
    grep -F "\"version\": \"$version\"" "$root/cmake/vcpkg/ingot/vcpkg.json"
    [[ -z ${INGOT-} || $("$INGOT" --version) == "ingot $version" ]]
    ;;
  conan)
    # The system's libraries stand in for Conan's, so that nothing is fetched.
    export CONAN_HOME=$work/conan
    "$CONAN" profile detect
    printf '%s\n' '[platform_requires]' eigen/3.4.0 xsimd/8.1.0 flatbuffers/2.0.8 nlohmann_json/3.11.2 protozero/1.7.1 \
      '[conf]' tools.cmake.cmaketoolchain:generator=Ninja >>conan/profiles/default
    "$CONAN" create source/cmake/conan --no-remote
    rm -r source
    "$CONAN" install --requires 'ingot/[*]' --no-remote --generator CMakeToolchain --generator CMakeDeps
    run_imported_model --toolchain "$work/conan_toolchain.cmake" -DCMAKE_BUILD_TYPE=Release
    ;;
  vcpkg)
    [[ -x ${VCPKG-} ]] || exit 77
    # Empty ports stand for the system's libraries, so that nothing is fetched.
    for port in eigen3 xsimd flatbuffers nlohmann-json protozero opencl; do
      mkdir -p "system/$port"
      echo "{\"name\": \"$port\", \"version\": \"0\"}" >"system/$port/vcpkg.json"
      echo 'set(VCPKG_POLICY_EMPTY_PACKAGE enabled)' >"system/$port/portfile.cmake"
    done
    VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1 "$VCPKG" install 'ingot[opencl]' --enforce-port-checks \
      --overlay-ports={source/cmake/vcpkg,system} --binarysource=clear --x-asset-sources=x-block-origin \
      --x-install-root=installed --x-buildtrees-root=trees --x-packages-root=packages --downloads-root=downloads
    rm -r source trees packages
    run_imported_model --toolchain "$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake" -DVCPKG_INSTALLED_DIR="$work/installed"
    ;;
  *)
    echo "unknown way: $1" >&2
    exit 2
    ;;
esac
