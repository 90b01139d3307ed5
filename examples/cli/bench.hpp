// Times a network, and reports the result as text, JSON or a Chrome trace.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "cli/job.hpp"
#include "ingot/report/sections.hpp"

namespace cli {

/// Reals lie in [0, 1). Integers may be indices, and so are 0, except for bytes.
inline void set_random_inputs(Session& session) {
  std::mt19937 random(1);
  for (int index = 0; index < session.plan().graph.input_count(); ++index) {
    const ingot::OutputRef input = session.input(index);
    const double end = ingot::is_real(input.info.type) ? 1 : size_of(input.info.type) == 1 ? 128 : 0;
    for (std::int64_t i = 0; i < input.shape().size(); ++i) {
      ingot::detail::reference::store_real(input, i, end * std::generate_canonical<double, 32>(random));
    }
  }
}

struct Timing {
  int runs = 0;
  double min_us = 0;
  double median_us = 0;
  double p90_us = 0;

  static Timing of(std::vector<double> times) {
    std::ranges::sort(times);
    return {static_cast<int>(times.size()), times.front(), times[times.size() / 2], times[times.size() * 9 / 10]};
  }
};

/// Times `runs` runs, or for 0 a second's worth and at least five, after a warm-up.
inline Timing time_runs(Session& session, int runs) {
  using Clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;
  const Progress progress("Timing", "runs", runs);
  const Clock::time_point warm = Clock::now() + 100ms;
  const auto run = [&session] {
    session.run_or_throw();
    session.roll_back(0);
  };
  do run();
  while (Clock::now() < warm);

  std::vector<double> times;
  const Clock::time_point end = Clock::now() + 1s;
  while (runs > 0 ? std::ssize(times) < runs : times.size() < 5 || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    run();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    Progress::count(static_cast<int>(times.size()));
  }
  return Timing::of(times);
}

/// In tokens a second, and 0 for a test of no tokens.
struct TokenRates {
  double prompt = 0;
  double generate = 0;
};

struct Measurements {
  std::string device = {};
  Timing timing = {};
  std::optional<Timing> resident = {};
  ingot::Profile profile = {};
  std::optional<TokenRates> rates = {};
};

inline Measurements measure(Session& session, const Options& options) {
  Measurements result{.device = cpu_instruction_set(), .timing = time_runs(session, options.runs)};
  if (options.profile || !options.trace_file.empty()) {
    const Progress progress("Timing each step");
    result.profile = session.profile(std::min(result.timing.runs, 101));
  }
  if (ingot::DeviceInstance* device = session.device()) {
    std::vector<ingot::TensorRef> inputs(session.plan().graph.input_count());
    for (int i = 0; i < std::ssize(inputs); ++i) inputs[i] = {session.input(i).info, session.input(i).data};
    make_opencl_resident(*device, session.plan(), inputs);
    result.device = opencl_device_name(*device);
    result.resident = time_runs(session, options.runs);
  }
  return result;
}

inline void print_text(std::ostream& out, const Measurements& result, const Options& options) {
  if (options.profile) out << result.profile << "\n";
  const auto print = [&out](const Timing& timing) {
    out << std::fixed << std::setprecision(1) << "median " << timing.median_us << " us (min " << timing.min_us
        << ", 90th percentile " << timing.p90_us << ", " << timing.runs << " runs)\n";
  };
  out << joined(options.backends) << " on " << ingot::detail::printable(result.device) << ", " << options.threads
      << (options.threads == 1 ? " thread: " : " threads: ");
  print(result.timing);
  if (result.rates) {
    out << "tokens a second: " << result.rates->prompt << " for the prompt, " << result.rates->generate
        << " generated\n";
  }
  if (result.resident) {
    out << "with inputs and outputs left on the device: ";
    print(*result.resident);
  }
}

/// A model's names need not be UTF-8, which JSON must be. With all but ASCII escaped, none holds a control character.
inline std::string to_text(const nlohmann::json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + "\n";
}

inline nlohmann::json to_json(const ingot::StepProfile& step) {
  return {{"name", step.name},
          {"operations", step.operations},
          {"result", step.result},
          {"kernel", step.kernel},
          {"us", step.seconds * 1e6},
          {"gflops", step.seconds > 0 ? static_cast<double>(step.flops) / step.seconds * 1e-9 : 0}};
}

inline std::string json_report(const Measurements& result, const Options& options) {
  nlohmann::json json{{"version", 1},
                      {"model", options.model},
                      {"backend", joined(options.backends)},
                      {"device", result.device},
                      {"threads", options.threads},
                      {"runs", result.timing.runs},
                      {"min_us", result.timing.min_us},
                      {"median_us", result.timing.median_us},
                      {"p90_us", result.timing.p90_us}};
  if (result.resident) json["resident_median_us"] = result.resident->median_us;
  if (result.rates) {
    json["prompt_tokens_per_s"] = result.rates->prompt;
    json["generate_tokens_per_s"] = result.rates->generate;
  }
  if (options.profile) {
    nlohmann::json& steps = json["profile"] = nlohmann::json::array();
    for (const ingot::StepProfile& step : result.profile.steps) steps.push_back(to_json(step));
  }
  return to_text(json);
}

/// The steps end to end, each with its median time.
inline std::string chrome_trace(const ingot::Profile& profile) {
  nlohmann::json events = nlohmann::json::array();
  std::vector<double> starts{0};
  std::vector<std::string_view> names;
  for (const ingot::StepProfile& step : profile.steps) {
    starts.push_back(starts.back() + step.seconds * 1e6);
    names.push_back(step.name);
  }
  const auto add = [&](const std::string& name, const std::string& category, int track, int begin, int end) {
    events.push_back({{"name", name},
                      {"cat", category},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", track},
                      {"ts", starts[begin]},
                      {"dur", starts[end] - starts[begin]}});
  };
  for (int i = 0; const ingot::StepProfile& step : profile.steps) {
    add(step.operations + " " + ingot::detail::short_name(step.name), step.kernel, 1, i, i + 1);
    events.back()["args"] = to_json(profile.steps[i++]);
  }
  // So many steps are too narrow to read, so a track above them has their sections.
  if (profile.steps.size() > 150) {
    for (const auto& section : ingot::detail::sections_of(names))
      add(section.title(), "section", 0, section.begin, section.end);
  }
  return to_text({{"traceEvents", events}});
}

}  // namespace cli
