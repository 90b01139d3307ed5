// The command line. Its parser has a source of its own, which compiles beside the network.
#pragma once

#include <string>

namespace fashion_mnist {

struct Options {
  std::string weights = {};
  std::string data = "/usr/share/datasets/fashion-mnist";
  double required_accuracy = 0;
};

/// Ends the program after `--help` or a mistake.
Options parse_options(int count, char** arguments);

}  // namespace fashion_mnist
