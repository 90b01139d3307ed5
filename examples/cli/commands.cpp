// The commands that plan or run a model. The optimizer and the reference back end are compiled here.
#include "cli/commands.hpp"

#include <iostream>
#include <map>

#include "cli/bench.hpp"
#include "cli/compare.hpp"
#include "cli/job.hpp"
#include "cli/language.hpp"
#include "ingot/formats/output_folder.hpp"
#include "ingot/optimizer/pipeline.hpp"
#include "ingot/report/graphviz.hpp"

namespace cli {
namespace {

void save_text(const std::filesystem::path& path, const std::string& text) {
  ingot::save_file(path, [&](std::ostream& file) { file << text; });
}

void save_outputs(const Session& session, const std::filesystem::path& path) {
  ingot::detail::OutputFolder folder(path);
  const ingot::Graph& graph = session.plan().graph;
  const auto file = [](int index) { return "output_" + std::to_string(index) + ".npy"; };
  for (int i = 0; i < graph.output_count(); ++i)
    folder.write(file(i), ingot::detail::npy_writer(folder.path() / file(i), session.output(i)));
  folder.commit();
  for (int i = 0; i < graph.output_count(); ++i)
    std::cout << file(i) << ": " << describe(graph, graph.outputs[i]) << "\n";
}

void print_summary(const ingot::Model& model) {
  const ingot::Graph& graph = model.graph;
  for (int i = 0; i < graph.input_count(); ++i)
    std::cout << "input " << i << ": " << describe(graph, graph.inputs[i]) << "\n";
  for (int i = 0; i < graph.output_count(); ++i)
    std::cout << "output " << i << ": " << describe(graph, graph.outputs[i]) << "\n";
  for (int i = 0; i < graph.state_count(); ++i)
    std::cout << "state " << i << ": " << describe(graph, graph.state(i)) << "\n";

  std::map<std::string, int> kinds;
  std::int64_t flops = 0;
  for (ingot::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].constant || graph.is<ingot::Input>(id)) continue;
    ++kinds[kind_of(graph[id].layer)];
    if (graph.open.empty()) flops += flops_of(graph[id].layer, graph.infos_of(graph.inputs_of(id)), graph.shape(id));
  }
  std::cout << "layers:";
  for (const auto& [kind, count] : kinds)
    std::cout << (kind == kinds.begin()->first ? " " : ", ") << count << " " << kind;
  std::size_t bytes = 0;
  for (const auto& [name, weight] : model.weights) bytes += weight.bytes().size();
  std::cout << "\nstored weights: " << model.weights.size() << " tensors, " << bytes << " bytes\n";
  if (graph.open.empty()) std::cout << "work: " << static_cast<double>(flops) * 1e-6 << " MFLOP\n";
}

void print_backend_shares(const ingot::Plan& plan) {
  for (const ingot::PlannedBackend& backend : plan.backends) {
    std::cout << "steps on " << backend.name << ": " << plan.steps_on(backend.name) << "\n";
  }
  std::map<std::string, int> refusals;
  for (const ingot::Node& node : plan.graph.nodes) {
    if (node.refusal != nullptr) ++refusals[std::string(kind_of(node.layer)) + ": " + node.refusal];
  }
  for (const auto& [reason, count] : refusals) {
    std::cout << "unsupported on " << plan.backends[0].name << ": " << count << " " << reason << "\n";
  }
}

}  // namespace

ingot::Plan make_plan(ingot::Graph graph, const BackendNames& names, const Options& options, bool optimize) {
  std::vector<ingot::detail::BackendTable> tables;
  for (const Backend& backend : backends_named(names, options)) tables.push_back(backend.table);
  return ingot::detail::make_plan(std::move(graph), tables, {.optimize = optimize});
}

void run(const Options& options) {
  Job job = job_from_files(options);
  ingot::ThreadPool pool(options.threads);
  // Weights that nothing else holds are freed as they are packed.
  Session session(make_plan(job.model.graph, options.backends, options),
                  options.compare_with.empty() ? std::exchange(job.model.weights, {}) : job.model.weights, options,
                  pool);
  session.set_inputs(job.inputs);
  session.run_with_progress();
  if (!options.compare_with.empty()) Comparison(job, options, pool).check(session);
  if (!options.output_folder.empty()) save_outputs(session, path_of(options.output_folder));
}

void bench(const Options& given) {
  Options options = given;
  if (options.inputs.empty() && options.shapes.empty()) {
    const int longest =
        std::max(options.prompt.value_or(Options::usual_prompt), options.generate.value_or(Options::usual_generate));
    options.context = options.depth.value_or(0) + std::max(longest, 2);
  }
  Job job = options.inputs.empty() ? job_without_inputs(options) : job_from_files(options);
  ingot::ThreadPool pool(options.threads);
  Session session(make_plan(job.model.graph, options.backends, options), std::move(job.model.weights), options, pool);
  if (options.inputs.empty()) {
    set_random_inputs(session);
  } else {
    session.set_inputs(job.inputs);
  }
  const bool takes_tokens = options.context > 0 && is_language_model(session.plan().graph);
  if (!takes_tokens && (options.prompt || options.generate || options.depth)) {
    throw ingot::Error("--prompt, --generate and --depth need a GGUF model, and no --shape");
  }
  const Measurements result = takes_tokens ? LanguageBench(session, options).measure() : measure(session, options);
  if (!options.trace_file.empty()) save_text(path_of(options.trace_file), chrome_trace(result.profile));
  if (options.json) {
    std::cout << json_report(result, options);
  } else {
    print_text(std::cout, result, options);
  }
}

void inspect(const Options& options) {
  const ingot::Model model = read_model(options);
  const ingot::Plan plan = make_plan(model.graph, options.backends, options);
  if (!options.dot_file.empty()) save_text(path_of(options.dot_file), ingot::to_graphviz(plan));
  print_summary(model);
  std::cout << "\n" << plan;
  print_backend_shares(plan);
}

void tune(const Options& options) {
  BackendNames backends = options.backends;
  backends.insert(backends.begin(), "opencl");
  const ingot::Plan plan = make_plan(job_without_inputs(options).model.graph, backends, options);
  if (const char* reason = ingot::detail::memory_refusal(plan)) throw ingot::Error(reason);
  tune_opencl(plan, options);
}

void list_devices() {
  std::cout << "cpu: " << cpu_instruction_set() << ", " << std::thread::hardware_concurrency() << " hardware threads\n";
  list_opencl_devices();
}

}  // namespace cli
