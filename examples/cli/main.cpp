// The program ingot: its command line and exit status.
#include <CLI/CLI.hpp>
#include <exception>
#include <filesystem>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "ingot/formats/cpp/identifiers.hpp"
#include "ingot/formats/import/named_shape.hpp"
#include "ingot/tensor/interruption.hpp"
#include "ingot/tensor/version.hpp"

namespace {

enum ExitStatus { success = 0, failure = 1, bad_usage = 2 };

/// A validator that objects with the message of the `Error` that `check` throws.
template <class Check>
CLI::Validator passes(const Check& check) {
  const auto objection = [check = std::function(check)](const std::string& text) -> std::string {
    try {
      check(text);
      return "";
    } catch (const ingot::Error& error) {
      return error.what();
    }
  };
  return {objection, ""};
}

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                      const std::string& type, const std::string& help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_backends(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                          const std::string& help) {
  return add_list(command, name, values, "LIST", help)
      ->delimiter(',')
      ->check(CLI::IsMember({"reference", "cpu", "opencl"}).description(""));
}

/// A command that reads a model, with the options that all such commands take.
CLI::App& add_model_command(CLI::App& app, cli::Options& options, const std::string& name,
                            void (*action)(const cli::Options&), const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&options, action] { action(options); });
  command.add_option("MODEL", options.model, "An ONNX, TFLite, TOSA or GGUF file")->required()->type_name("");
  add_list(command, "--shape", options.shapes, "NAME=1x3x224x224",
           "The shape of an input that the model leaves open, or a range such as 1x1..512; a batch defaults to 1")
      ->check(passes(ingot::detail::parse_named_shape));
  add_list(command, "--fill", options.fills, "NAME=16000", "Makes an input a constant that is filled with this number")
      ->check(passes(ingot::detail::parse_named_number));
  command.add_option("--signature", options.signature, "The signature of a TFLite file that has several")
      ->type_name("NAME");
  add_list(command, "--outputs", options.outputs, "A,B", "Keeps only the outputs so named, in this order")
      ->delimiter(',');
  add_backends(command, "--backend", options.backends,
               "reference, cpu (default) or opencl, or an order of preference such as opencl,cpu");
  command.add_option("--device", options.device,
                     "The OpenCL device: its number in `ingot devices`, or part of its name");
  command.add_option("--threads", options.threads, "Threads of the cpu back end (default 1)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  command
      .add_option("--precision", options.precision,
                  "Of real layers: f32 (default), bf16 on the CPU, or f16 on Arm and OpenCL")
      ->check(CLI::IsMember({"f32", "bf16", "f16"}));
  command
      .add_option("--rounding", options.rounding,
                  "Of 8-bit layers: as the model's format defines it (default), or by one f32 product")
      ->check(CLI::IsMember({"exact", "fast"}));
  command
      .add_option("--weight-bits", options.weight_bits, "Puts the weights of dense layers into blocks of 8 or 4 bits")
      ->check(CLI::IsMember({8, 4}));
  return command;
}

void add_run_settings(CLI::App& command, cli::Options& options) {
  command.add_option("--seed", options.seed, "Sets what the model's random operators draw (default 0)")->type_name("N");
  command
      .add_option("--max-rounds", options.max_rounds,
                  "The most rounds of the model's loops in one run (default 1000000)")
      ->type_name("N")
      ->check(CLI::Range(1.0, 1e18).description(""));
  command
      .add_option("--max-memory", options.max_memory,
                  "The most that extents without a bound may add to the planned memory (default 4GB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE")
      ->check(CLI::Range(1.0, 1e18).description(""));
}

void add_run(CLI::App& app, cli::Options& options) {
  const auto action = [](const cli::Options& given) {
    if (given.output_folder.empty() && given.compare_with.empty()) throw CLI::RequiredError("--output-dir");
    cli::Options all = given;
    all.all_logits = true;
    cli::run(all);
  };
  CLI::App& run = add_model_command(app, options, "run", action, "Run a model on .npy files");
  add_list(run, "--input", options.inputs, "FILE.npy", "Give it once for each input, in the model's order");
  run.add_option("--output-dir", options.output_folder, "Gets output_0.npy, output_1.npy, ...")->type_name("DIR");
  CLI::Option* compare = add_backends(run, "--compare", options.compare_with,
                                      "Compare each layer with these back ends, and fail at the first that differs");
  run.add_option("--tolerance", options.tolerance, "The relative L2 error that --compare allows (default 1e-4)")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->needs(compare);
  add_run_settings(run, options);
}

void add_bench(CLI::App& app, cli::Options& options) {
  CLI::App& bench = add_model_command(app, options, "bench", cli::bench, "Time a model");
  add_list(bench, "--input", options.inputs, "FILE.npy", "Give it once for each input (default seeded random data)");
  bench.add_option("--runs", options.runs, "Timed runs (default a second's worth)")
      ->type_name("N")
      ->check(CLI::Range(1, 10'000'000).description(""));
  bench.add_flag("--profile", options.profile, "Give the time, GFLOP/s and kernel of each step");
  bench.add_option("--trace", options.trace_file, "Write the profile as a Chrome trace")->type_name("FILE.json");
  bench.add_flag("--json", options.json,
                 "Print JSON: median_us, and on OpenCL resident_median_us, with no host copies");
  const auto add_tokens = [&bench](const char* name, std::optional<int>& count, const char* help) {
    bench.add_option(name, count, help)
        ->type_name("N")
        ->check(CLI::Range(0, 1 << 24).description(""))
        ->excludes("--input");
  };
  add_tokens("--prompt", options.prompt, "For a GGUF model: the tokens of a prompt (default 512)");
  add_tokens("--generate", options.generate, "The tokens to generate, one by one (default 64)");
  add_tokens("--depth", options.depth, "The tokens in the cache before each of those two tests (default 0)");
  add_run_settings(bench, options);
}

void add_inspect(CLI::App& app, cli::Options& options) {
  add_model_command(app, options, "inspect", cli::inspect,
                    "Show a model's layers, fusions, back ends and memory, or what is unsupported")
      .add_option("--dot", options.dot_file, "Write the plan as a Graphviz drawing")
      ->type_name("FILE");
}

void add_compile(CLI::App& app, cli::Options& options) {
  CLI::App& compile = add_model_command(app, options, "compile", cli::compile,
                                        "Write a model as C++, as ingot_add_model does; it suits every back end");
  compile.add_option("--name", options.name, "The namespace, and the name of the files")
      ->required()
      ->type_name("NAME")
      ->check(passes(ingot::detail::cpp::require_namespace_name));
  compile.add_option("--output-dir", options.output_folder, "Gets NAME.hpp and NAME.safetensors")
      ->required()
      ->type_name("DIR");
  compile
      .add_option("--weights", options.weights, "Link the weights into the program (default), or load them at run time")
      ->check(CLI::IsMember({"embed", "file"}));
  compile.add_flag("--model-class", options.model_class, "Also write NAME_model.hpp, for the ARCH of ingot_add_model");
  add_list(compile, "--state", options.states, "INPUT=OUTPUT", "An input that takes this output of the run before");
  add_list(compile, "--variant", options.variants, "A=1x16,B=1x16",
           "One set of input shapes to compile for; once for each");
  compile
      .add_option("--folder-macro", options.folder_macro,
                  "A macro that the build may define as the weights' folder (default INGOT_WEIGHTS_FOLDER)")
      ->type_name("NAME");
  compile.add_option("--depfile", options.depfile, "Write a rule for make that names the files read")
      ->type_name("FILE");
}

void add_tosa(CLI::App& app, cli::Options& options) {
  add_model_command(app, options, "tosa", cli::tosa, "Write a model as TOSA 1.0, for an NPU's compiler")
      .add_option("--output", options.output_file, "The file to write")
      ->required()
      ->type_name("FILE.tosa");
}

void add_tune(CLI::App& app, cli::Options& options) {
  add_model_command(app, options, "tune", cli::tune,
                    "Find a model's fastest OpenCL kernels, and keep them for later runs")
      .add_option("--effort", options.effort, "How many configurations to try on each layer (default normal)")
      ->check(CLI::IsMember({"quick", "normal", "exhaustive"}));
}

int run_command(int count, const char* const* values) {
  ingot::discard_drafts_on_signals();
  cli::Options options;
  CLI::App app("Runs, times, inspects, compiles and converts ONNX, TFLite, TOSA and GGUF models.", "ingot");
  app.allow_windows_style_options(false);  // A path may start with a slash.
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "ingot " INGOT_VERSION_STRING);
  app.footer(
      "`ingot COMMAND --help` gives a command's options.\n"
      "Exit status: 0 on success, 1 for a bad model, input or device, 2 for bad usage.");
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return ingot::detail::printable(error.what()) + "\nRun with --help for more information.\n";
  });
  app.require_subcommand(0, 1);
  for (const auto add : {add_run, add_bench, add_inspect, add_compile, add_tosa, add_tune}) add(app, options);
  app.add_subcommand("devices", "List the CPU's instruction set and the OpenCL devices")->callback(cli::list_devices);
  app.add_subcommand("serve-builds", "Build OpenCL programs for the process that started this one")
      ->callback(cli::serve_builds);
  app.add_subcommand("support", "Print the supported layers and operators as Markdown")->callback(cli::print_support);

  try {
    app.parse(count, values);
    if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      return bad_usage;
    }
    if (!std::cout.flush()) throw ingot::Error("cannot write to the standard output");
    return success;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : bad_usage;
  } catch (const std::bad_alloc&) {
    std::cerr << "ingot: out of memory\n";
  } catch (const ingot::Error& error) {
    std::cerr << "ingot: " << error.what() << "\n";
  } catch (const std::exception& error) {
    std::cerr << "ingot: " << ingot::detail::printable(error.what()) << "\n";
  }
  return failure;
}

}  // namespace

#if defined(_WIN32)
/// `main` would get its arguments in the system's code page, and the commands take them in UTF-8.
int wmain(int count, wchar_t** values) {
  std::vector<std::string> words;
  std::vector<const char*> arguments;
  for (int i = 0; i < count; ++i) words.push_back(std::filesystem::path(values[i]).string());
  for (const std::string& word : words) arguments.push_back(word.c_str());
  return run_command(count, arguments.data());
}
#else
int main(int count, char** values) { return run_command(count, values); }
#endif
