# shellcheck shell=bash
# What the run scripts share: installing Debian packages and configuring a build folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

# install_packages PACKAGE...: installs those that are missing. Elsewhere than on Debian's family it only names them.
install_packages() (
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so this script expects the equivalents of: $*" >&2
    return
  fi
  # Two scripts may run at once, and apt-get does not wait its turn.
  exec 9<"$root/cmake/setup.sh"
  flock 9
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
)

# install_build_packages [PACKAGE...]: what every build needs, and these too.
install_build_packages() {
  install_packages g++ cmake ninja-build ccache libeigen3-dev libxsimd-dev nlohmann-json3-dev libprotozero-dev \
    libflatbuffers-dev libcli11-dev ocl-icd-opencl-dev opencl-clhpp-headers "$@"
}

# What builds and emulates examples/microcontroller.
# shellcheck disable=SC2034
microcontroller_packages=(gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib qemu-system-arm
  python3-numpy)

# install_python_packages NAME ARGUMENT...: gives pip the arguments in the virtual environment build/python/NAME.
install_python_packages() {
  local environment=$build/python/$1
  shift
  install_packages python3-venv
  [[ -x $environment/bin/pip ]] || python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet "$@"
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  cmake -S "$root" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -B "$@"
}

# A compiler can take over a gigabyte, so Ninja's default of two more jobs than cores is too many.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
