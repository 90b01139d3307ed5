// Parses the command line.
#include "fashion_mnist/options.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>

namespace fashion_mnist {

Options parse_options(int count, char** arguments) {
  Options options;
  CLI::App app("Classifies Fashion-MNIST's test images");
  app.add_option("--weights", options.weights, "The safetensors file that train.py wrote")->required();
  app.add_option("--data", options.data, "The folder of the data set")->capture_default_str();
  app.add_option("--require-accuracy", options.required_accuracy, "Fail below this percentage");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }
  return options;
}

}  // namespace fashion_mnist
