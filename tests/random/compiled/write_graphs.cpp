// Writes a test source with the varied graph of each seed as a graph function. Usage: write_graphs FILE SEED...
#include <fstream>
#include <span>
#include <string>

#include "ingot/formats/cpp/graph_function.hpp"
#include "support/random_graphs.hpp"

int main(int count, char** values) {
  if (count < 3) return 2;
  std::ofstream out(values[1]);
  out << "#include \"random/compiled/check_compiled.hpp\"\n";
  for (const std::string seed : std::span(values + 2, count - 2)) {
    const std::string space = "ingot::seed_" + seed;
    out << "\nnamespace " << space << " {\n"
        << ingot::detail::cpp::graph_function(testing::varied_graph(std::stoul(seed)).graph) << "}\n\n"
        << "TEST_CASE(\"the graph of seed " << seed << " gives the reference's result when compiled\") {\n"
        << "  testing::check_compiled<" << space << "::graph>(" << seed << ");\n}\n";
  }
  return out.flush() ? 0 : 1;
}
