# shellcheck shell=bash
# Unpacks the peers' AArch64 builds, and a Python to call them, into a folder. The host's packages stay as they are.

# unpack_arm_packages FOLDER PACKAGE...: Debian's arm64 packages, with all that they depend on.
unpack_arm_packages() {
  local folder=$1 state=$1.apt package
  shift
  mkdir -p "$folder" "$state"/{lists,archives}/partial
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
    -o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "$@"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
  done
  rm -r "$state"
}

# unpack_arm_peers FOLDER PYTHON: does nothing if it is there. Remove the folder to get newer versions.
unpack_arm_peers() {
  local folder=$1 python=$2 version platforms=() minor
  [[ ! -e $folder/versions ]] || return 0
  echo "Unpacking the peers for AArch64 into $folder" >&2
  unpack_arm_packages "$folder" python3-pyarmnn libarmnn-{cpuacc,cpuref}-backend22
  version=$(readlink "$folder/usr/bin/python3")
  for minor in {17..36}; do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
  "$python" -m pip install --quiet --no-compile --target "$folder/wheels" --only-binary=:all: \
    --python-version "${version#python}" --platform manylinux2014_aarch64 "${platforms[@]}" onnxruntime ai-edge-litert
  basename --multiple "$folder"/{wheels,usr/lib/python3/dist-packages}/*-info >"$folder/versions"
}
