# An overlay port, which installs the tree that it lies in: vcpkg install ingot --overlay-ports=cmake/vcpkg
set(VCPKG_BUILD_TYPE release)  # There are only headers.
cmake_path(SET tree NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")

vcpkg_cmake_configure(SOURCE_PATH "${tree}" OPTIONS -DINGOT_BUILD_CLI=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH share/cmake/ingot)
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/share/pkgconfig")  # vcpkg takes a file with `Libs` for a library's.
file(WRITE "${CURRENT_PACKAGES_DIR}/share/${PORT}/copyright" "Ingot's tree states no licence.\n")
