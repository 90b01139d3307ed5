// Runs one problem under any configuration on random data, checks the output, and times it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

#include "ingot/backends/opencl/bound_kernel.hpp"
#include "ingot/backends/opencl/recipes/product.hpp"
#include "ingot/backends/opencl/target.hpp"
#include "ingot/tuning/oracle.hpp"

namespace ingot::detail::opencl {

inline constexpr std::string_view compare_source = R"cl(
// Counts the outputs that are not close to the expected ones. A NaN is close to nothing.
KERNEL compare(global const float* actual, global const float* expected, uint size, float tolerance,
               global int* wrong) {
  const uint i = get_global_id(0);
  if (i < size && !(fabs(actual[i] - expected[i]) <= tolerance)) atomic_inc(wrong);
}
)cl";

/// A configuration built for a trial.
struct Candidate {
  cl::Memory weights;
  cl::Memory scratch;
  std::vector<BoundKernel> kernels;

  void enqueue(const cl::CommandQueue& queue) const {
    for (const BoundKernel& kernel : kernels) kernel.enqueue(queue);
  }
};

/// The layer is followed by a bias and, if asked for, a residual add, which stand for its real epilogue.
class Trial {
 public:
  /// The data is scaled so that outputs are about 1. Rounding, Winograd's too, moves them by less than a tenth of this.
  static constexpr float tolerance = 1e-3F;

  /// The expected output is that of `baseline`, which is itself checked against sums in double at many places.
  Trial(Target& target, const Problem& problem, bool residual, const Configuration& baseline)
      : target_(target), problem_(problem), queue_(target.make_queue(true)), bytes_(problem.output_size() * 4) {
    const int columns = output_columns(problem);
    chain_ = {{static_cast<int>(problem.output_size() / columns), columns}, {{"a + b", 2, {columns}}}};
    if (residual) chain_.steps.push_back({"a + b", 3, chain_.output});
    const std::vector<float> left = random_values(left_size(problem), 1);
    right_ = random_values(right_size(problem), 3 / std::sqrt(static_cast<float>(problem.depth)));
    const std::vector<float> bias = random_values(columns, 1);
    const std::vector<float> addend = random_values(residual ? problem.output_size() : 1, 1);
    for (const auto* values : {&left, &std::as_const(right_), &bias, &addend}) {
      places_.inputs.push_back({target.allocate(values->size() * sizeof(float), "tuning", values->data())});
    }
    places_.output = {output_ = expected_ = target.allocate(bytes_, "tuning")};
    run_poisoned(build(recipe(baseline)));
    std::vector<float> results(problem.output_size());
    check(queue_.enqueueReadBuffer(expected_, CL_TRUE, 0, bytes_, results.data()), "read a result");
    for (int sample = 0; sample < 256; ++sample) {
      const std::size_t i = sample == 0 ? results.size() - 1 : random_() % results.size();
      const double exact = exact_output(problem, left, right_, i) + bias[i % columns] + (residual ? addend[i] : 0);
      if (!(std::abs(results[i] - exact) <= tolerance)) {
        fail(target.name + " gives a wrong " + std::string(name_of(problem.operation)) + " with " +
             to_string(baseline));
      }
    }
    places_.output = {output_ = target.allocate(bytes_, "tuning")};
  }

  Recipe recipe(const Configuration& configuration) const {
    return product_recipe(problem_, configuration, target_.limits, chain_, right_.data());
  }

  Candidate build(const Recipe& recipe) {
    Places places = places_;
    places.weights = target_.upload_weights(recipe);
    places.scratch = target_.allocate(recipe.scratch_floats * sizeof(float), "tuning");
    Candidate candidate{places.weights, places.scratch, {}};
    for (const Launch& launch : recipe.launches) {
      candidate.kernels.emplace_back(target_.programs.get(launch.source), launch, places);
    }
    return candidate;
  }

  /// Whether the candidate writes every output, and each as expected.
  bool is_right(const Candidate& candidate) {
    run_poisoned(candidate);
    const Launch launch = Specialisation(plain_group_size(target_.limits), 1, 1, {})
                              .launch("compare", {compare_source}, problem_.output_size());
    cl_int wrong = 0;
    const cl::Buffer count = target_.allocate(sizeof(wrong), "tuning", &wrong);
    cl::KernelFunctor<cl::Buffer, cl::Buffer, cl_uint, cl_float, cl::Buffer> compare(
        target_.programs.get(launch.source), launch.kernel);
    cl_int status = CL_SUCCESS;
    compare(cl::EnqueueArgs(queue_, cl::NDRange(launch.groups * launch.items), cl::NDRange(launch.items)), output_,
            expected_, static_cast<cl_uint>(problem_.output_size()), tolerance, count, status);
    check(status, "compare results");
    check(queue_.enqueueReadBuffer(count, CL_TRUE, 0, sizeof(wrong), &wrong), "read a result");
    return wrong == 0;
  }

  /// The median of some runs, each from the start of its first kernel to the end of its last.
  double seconds(const Candidate& candidate, int runs) const {
    const std::size_t kernels = candidate.kernels.size();
    std::vector<cl::Event> events(runs * kernels);
    for (std::size_t i = 0; i < events.size(); ++i) candidate.kernels[i % kernels].enqueue(queue_, &events[i]);
    check(queue_.finish(), "run a candidate");
    std::vector<double> times;
    for (std::size_t i = 0; i < events.size(); i += kernels) {
      times.push_back(seconds_between(events[i], events[i + kernels - 1]));
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  const cl::CommandQueue& queue() const { return queue_; }

 private:
  std::vector<float> random_values(std::int64_t count, float bound) {
    std::vector<float> values(count);
    for (float& value : values) value = bound * (static_cast<float>(random_()) * 0x1p-30F - 1);
    return values;
  }

  void run_poisoned(const Candidate& candidate) const {
    check(queue_.enqueueFillBuffer(output_, std::numeric_limits<float>::quiet_NaN(), 0, bytes_), "clear an output");
    candidate.enqueue(queue_);
    check(queue_.finish(), "run a candidate");
  }

  Target& target_;
  Problem problem_;
  cl::CommandQueue queue_;
  std::size_t bytes_;
  std::minstd_rand random_{1};  // Its values have 31 bits.
  Chain chain_;
  std::vector<float> right_;
  Places places_;
  cl::Buffer expected_;
  cl::Buffer output_;
};

}  // namespace ingot::detail::opencl
