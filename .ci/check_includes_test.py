"""Each kind of wrong include, added to the real headers, is reported."""

import unittest

from check_includes import faults_of, read_sources

MISTAKES = [
    ("tensor/shape.hpp", '"ingot/layers/layer.hpp"', "may not include"),
    ("layers/layer.hpp", "<ingot/graph/graph.hpp>", "may not include"),
    ("graph/graph.hpp", '"ingot/optimizer/pipeline.hpp"', "may not include"),
    ("graph/graph.hpp", '"ingot/ingot.hpp"', "may not include"),
    ("optimizer/pipeline.hpp", '"ingot/backends/reference/reference.hpp"', "may not include"),
    ("backends/cpu/cpu.hpp", '"ingot/backends/reference/reference.hpp"', "may not include"),
    ("backends/opencl/opencl.hpp", '"ingot/network/static/network.hpp"', "may not include"),
    ("network/static/network.hpp", '"ingot/backends/cpu/cpu.hpp"', "may not include"),
    ("tuning/tuner.hpp", '"ingot/formats/npy.hpp"', "may not include"),
    ("formats/model.hpp", '"ingot/network/program.hpp"', "may not include"),
    ("graph/graph.hpp", '"../optimizer/pipeline.hpp"', "whole path"),
    ("graph/graph.hpp", '"plan.hpp"', "whole path"),
    ("backends/reference/reference.hpp", "<xsimd/xsimd.hpp>", "is for backends/cpu"),
    ("tuning/tuner.hpp", "<nlohmann/json.hpp>", "is for formats"),
    ("formats/npy.hpp", "<nlohmann/json.hpp>", "part of ingot::ingot"),
    ("ingot.hpp", '"ingot/opencl.hpp"', "part of ingot::ingot"),
    ("backends/shared.hpp", "<array>", "no known folder"),
]


class Mistakes(unittest.TestCase):
    def test_each_is_reported(self) -> None:
        sources = read_sources()
        for name, included, fault in MISTAKES:
            header = f"ingot/{name}"
            with self.subTest(header, included=included):
                changed = sources | {header: sources.get(header, "") + f"#include {included}\n"}
                self.assertIn(fault, "\n".join(faults_of(changed)))

    def test_a_namespace_without_the_tag_is_reported(self) -> None:
        sources = read_sources() | {"ingot/layers/new.hpp": "namespace ingot::detail {\n}\n"}
        self.assertIn("INGOT_ABI", "\n".join(faults_of(sources)))

    def test_an_exported_variable_is_reported(self) -> None:
        sources = read_sources() | {"ingot/layers/new.hpp": "inline constexpr int sizes[] = {1, 2};\n"}
        self.assertIn("INGOT_HIDDEN", "\n".join(faults_of(sources)))


if __name__ == "__main__":
    unittest.main()
