# Cross-compiles for AArch64 with Debian's compiler, and runs the programs under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
# xsimd is headers only, but Debian files its CMake package under the host's architecture.
set(xsimd_ROOT /usr/lib/x86_64-linux-gnu/cmake)
