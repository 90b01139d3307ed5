// Reference batch norm, normalisation and softmax.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ingot/backends/reference/groups.hpp"
#include "ingot/backends/reference/sums.hpp"
#include "ingot/layers/batch_norm.hpp"
#include "ingot/layers/normalise.hpp"
#include "ingot/layers/softmax.hpp"
#include "ingot/tensor/tensor_ref.hpp"

namespace ingot::inline INGOT_ABI::detail::reference {

template <class T>
void compute(const BatchNorm& norm, Inputs inputs, const OutputRef& output) {
  const auto [outer, channels, inner] = output.shape().around(norm.axis);
  const T* in = inputs[0].as<T>();
  T* out = output.as<T>();
  for (int i = 0; i < outer; ++i) {
    for (int channel = 0; channel < channels; ++channel) {
      const double factor = inputs[1].as<T>()[channel] / std::sqrt(double{inputs[4].as<T>()[channel]} + norm.epsilon);
      const double shift = inputs[2].as<T>()[channel];
      const double mean = inputs[3].as<T>()[channel];
      for (int j = 0; j < inner; ++j) *out++ = static_cast<T>((*in++ - mean) * factor + shift);
    }
  }
}

template <class T>
void compute(const Normalise& norm, Inputs inputs, const OutputRef& output) {
  const Groups groups(output.shape(), norm.axes);
  const auto size = static_cast<double>(groups.size());
  Rows rows = groups.members();
  for (std::int64_t group = 0; group < groups.count(); ++group) {
    const T* in = inputs[0].as<T>() + groups.start(group);
    T* out = output.as<T>() + groups.start(group);
    const auto sum_of = [&](const auto& term) {
      double total = 0;
      do {
        const Strided<T> row{in + rows.starts[0], static_cast<int>(rows.steps[0])};
        double sum = 0;
        for (std::int64_t i = 0; i < rows.length; ++i) sum += term(row[i]);
        total += sum;
      } while (rows.next());
      return total;
    };
    const double mean = norm.statistic == Statistic::mean_variance ? sum_of([](double x) { return x; }) / size : 0;
    const double squares = sum_of([mean](double x) { return (x - mean) * (x - mean); });
    const double divisor = norm.statistic == Statistic::l2 ? std::max<double>(std::sqrt(squares), norm.epsilon)
                                                           : std::sqrt(squares / size + norm.epsilon);
    do {
      for (std::int64_t i = 0, at = rows.starts[0]; i < rows.length; ++i, at += rows.steps[0]) {
        out[at] = static_cast<T>((in[at] - mean) / divisor);
      }
    } while (rows.next());
  }
}

template <class T>
void compute(const Softmax& softmax, Inputs inputs, const OutputRef& output) {
  const auto [outer, length, inner] = output.shape().around(softmax.axis);
  for (int line = 0; line < outer * inner; ++line) {
    const int start = line / inner * length * inner + line % inner;
    const T* in = inputs[0].as<T>() + start;
    double largest = in[0];
    for (int i = 1; i < length; ++i) largest = std::max<double>(largest, in[i * inner]);
    double sum = 0;
    for (int i = 0; i < length; ++i) sum += std::exp(in[i * inner] - largest);
    const double logarithm = std::log(sum);
    for (int i = 0; i < length; ++i) {
      const double shifted = in[i * inner] - largest;
      output.as<T>()[start + i * inner] = static_cast<T>(softmax.log ? shifted - logarithm : std::exp(shifted) / sum);
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::reference
