"""Ingot for Conan 2. `conan create cmake/conan` packages the tree that this file lies in."""

import re
from pathlib import Path
from typing import Any, ClassVar

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy


class Ingot(ConanFile):
    name = "ingot"
    description = "Header-only C++20 neural-network inference"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    # ingot::formats and ingot_add_model need the libraries that this brings.
    options: ClassVar[Any] = {"formats": [True, False]}
    default_options: ClassVar = {"formats": True}

    def tree(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        header = (self.tree() / "include/ingot/tensor/version.hpp").read_text(encoding="utf-8")
        self.version = ".".join(re.findall(r"#define INGOT_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))

    def export_sources(self) -> None:
        for pattern in ("CMakeLists.txt", "cmake/*", "include/*"):
            copy(self, pattern, self.tree(), self.export_sources_folder)

    def requirements(self) -> None:
        references = ["eigen/[>=3.4 <6]", "xsimd/[>=8.1]"]
        if self.options.get_safe("formats"):
            references += ["flatbuffers/[>=2.0]", "nlohmann_json/[>=3.11]", "protozero/[>=1.7]"]
        for reference in references:
            self.requires(reference)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        CMakeDeps(self).generate()
        CMakeToolchain(self).generate()

    def build(self) -> None:
        CMake(self).configure({"INGOT_BUILD_CLI": "OFF"})

    def package(self) -> None:
        CMake(self).install()

    def package_id(self) -> None:
        self.info.clear()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        # Ingot's own CMake package has the components and ingot_add_model, so Conan is to write none.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/ingot"]
