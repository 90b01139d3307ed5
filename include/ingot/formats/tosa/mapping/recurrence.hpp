// The mapping of RNN, GRU and LSTM, unrolled step by step.
#pragma once

#include <array>

#include "ingot/formats/tosa/mapping/elementwise.hpp"
#include "ingot/formats/tosa/mapping/products.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

class Unroller {
 public:
  /// h, and then c, or r * h for `Cell::gru`; each [1, B, H].
  using Planes = std::array<Term, 2>;

  Unroller(const Recurrence& layer, const Site& site) : layer_(layer), units_(site.output.shape[-1]) {
    for (int gate = 0; gate < layer.gates(); ++gate) {
      const Term rows = part(site[1], 0, gate * units_, units_);
      weights_.push_back(reshaped(transposed(rows, {1, 0}), {1, units_, units_}));
    }
    if (layer.has_extra()) extra_ = site[3];
  }

  Planes step(Term x, const Planes& before) const {
    const auto& [hidden, cell] = before;
    const auto sum = [&](int index) { return share(x, index) + recurrent(index, hidden); };
    if (layer_.cell == Cell::rnn) return {activated(sum(0))};
    if (layer_.is_lstm()) {
      const auto peeping = [&](int index, int row, Term seen) {
        return gate(layer_.has_extra() ? sum(index) + part(extra_, 0, row, 1) * seen : sum(index));
      };
      const Term kept = peeping(1, 1, cell) * cell;
      const Term next = limited(kept + peeping(0, 0, cell) * activated(sum(2)), layer_.cell_limit);
      return {peeping(3, 2, next) * formula(layer_.activation, next, next), next};
    }
    const Term update = gate(sum(0));
    const Term reset = gate(sum(1));
    const Term cleared = reset * hidden;
    const Term past = layer_.cell == Cell::gru ? recurrent(2, cleared) : reset * (recurrent(2, hidden) + extra_);
    return {update * hidden + (1 - update) * activated(share(x, 2) + past), cleared};
  }

 private:
  static Term limited(Term x, float bound) { return bound > 0 ? clamped(x, -bound, bound) : x; }
  Term applied(const Elementwise& function, Term x) const {
    x = limited(x, layer_.gate_limit);
    return formula(function, x, x);
  }
  Term gate(Term x) const { return applied(layer_.gate, x); }
  Term activated(Term x) const { return applied(layer_.activation, x); }
  Term share(Term x, int index) const { return part(x, -1, index * units_, units_); }
  Term recurrent(int index, Term state) const { return matrix_product({}, state, weights_[index], state.shape()); }

  Recurrence layer_;
  int units_;
  Terms weights_;
  Term extra_;
};

inline Term map_layer(const Recurrence& layer, const Site& site) {
  const int steps = site.output.shape[1];
  const Unroller unroller(layer, site);
  Unroller::Planes state{part(site[2], 0, 0, 1), part(site[2], 0, layer.states() - 1, 1)};
  Terms results(static_cast<std::size_t>(layer.planes()) * steps);
  for (int done = 0; done < steps; ++done) {
    const int time = layer.reverse ? steps - 1 - done : done;
    Unroller::Planes next = unroller.step(part(site[0], 0, time, 1), state);
    for (int plane = 0; plane < layer.planes(); ++plane) {
      if (layer.has_lengths) {
        const Term lengths = reshaped(widened(site, layer.arity() - 1), {site.output.shape[2], 1});
        next[plane] = chosen(greater(lengths, time), next[plane], state[plane % layer.states()]);
      }
      results[plane * steps + time] = next[plane];
    }
    state = next;
  }
  return reshaped(joined(results, 0), site.output.shape);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
