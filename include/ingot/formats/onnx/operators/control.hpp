// ONNX's branches and loops. They are settled or unrolled at import where their conditions allow it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "ingot/formats/import/control_flow.hpp"
#include "ingot/formats/import/decompositions.hpp"
#include "ingot/formats/onnx/operators/indexing.hpp"
#include "ingot/formats/onnx/operators/sequences.hpp"

namespace ingot::inline INGOT_ABI::detail::onnx {

inline Amount holds(Call& call, NodeId condition) {
  return condition_of(call.model, call.stand_ins.require_plain(condition), "its input 'cond'");
}

/// Exporters also branch on an extent, to squeeze an axis only if it is 1, say. Where the two sides cannot be merged,
/// the one for typical extents stays, and a run that needs the other is an error.
inline NodeId branch(Call& call) {
  ModelBuilder& model = call.model;
  call.without_effect({"then_branch", "else_branch"});
  const Amount condition = holds(call, call.input(0));
  const char* const names[] = {"else_branch", "then_branch"};
  if (!condition.is_open()) return call.set_outputs(call.body(names[condition.fixed()])({}));
  std::optional<Nodes> sides[2];
  for (const int side : {1, 0}) {
    const ModelBuilder::Branch guarded(model, side == 1 ? condition : 1 - condition);
    sides[side] = call.attempt([&] { return call.body(names[side])({}); });
  }
  const auto merges = [&](NodeId a, NodeId b) {
    if (a == b) return true;
    return call.stand_ins.is_plain(a) && call.stand_ins.is_plain(b) &&
           (model.shape(a).rank == model.shape(b).rank || model.is_empty(a) || model.is_empty(b));
  };
  if (sides[0] && sides[1] && std::ranges::equal(*sides[0], *sides[1], merges)) {
    Nodes outputs;
    for (int i = 0; i < std::ssize(*sides[0]); ++i) {
      const NodeId first = (*sides[1])[i];
      outputs.push_back(
          call.halves.declare(merged(model, condition, first, (*sides[0])[i]), call.halves.declared_type(first)));
    }
    return call.set_outputs(outputs);
  }
  if (sides[0] && sides[1] && !model.follows_extents(call.input(0))) {
    fail("the two branches must give tensors with as many axes, unless the condition is known at import; it " +
         dependence(model.graph(), call.input(0)));
  }
  const int kept = sides[0] && sides[1] ? static_cast<int>(condition.typical() != 0) : sides[1] ? 1 : 0;
  model.require_equal(condition, kept,
                      "its condition picks a branch that does not fit the shapes it was imported with");
  return call.set_outputs(call.body(names[kept])({}));
}

/// The values that an unrolled loop carries from round to round, and those that it collects from each.
struct Rounds {
  Nodes carried;
  std::vector<Nodes> collected = {};
  int count = 0;

  /// `outputs` are the next values, and then those to collect.
  void add(Call& call, const Nodes& outputs) {
    ++count;
    if (outputs.size() < carried.size()) fail("its body must give each value that it carries");
    collected.resize(outputs.size() - carried.size());
    std::copy_n(outputs.begin(), carried.size(), carried.begin());
    for (std::size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(call.stand_ins.require_plain(outputs[carried.size() + i]));
    }
  }

  Nodes results(ModelBuilder& model) const {
    Nodes all = carried;
    for (const Nodes& items : collected) all.push_back(stacked(model, items, 0));
    return all;
  }
};

/// A loop that the run carries out. A sequence that its body appends to is not carried: what is appended is collected.
class RecordedLoop {
 public:
  RecordedLoop(Call& call, Nodes first) : model_(call.model), stand_ins_(call.stand_ins), first_(std::move(first)) {}

  /// As `counted_loop`.
  Nodes add(const auto& goes_on, const auto& body) {
    Nodes values{counted(model_, 0)};
    for (const NodeId id : first_) {
      if (!stand_ins_.is_sequence(id)) values.push_back(stand_ins_.require_plain(id));
    }
    const Nodes last = LoopBuilder(model_, values)
                           .add([&](const Nodes& all) { return Nodes{goes_on(all[0], with_sequences(all))}; },
                                [&](const Nodes& all) {
                                  const Nodes present = with_sequences(all);
                                  Nodes next = without_sequences(present, body(all[0], present));
                                  next.insert(next.begin(), apply(model_, Op::add, all[0], counted(model_, 1)));
                                  return next;
                                });
    Nodes results = first_;
    auto tensor = last.begin() + 1;
    auto collected = last.begin() + std::ssize(values);
    for (std::size_t i = 0; i < first_.size(); ++i) {
      if (!stand_ins_.is_sequence(first_[i])) {
        results[i] = *tensor++;
      } else if (grows_[i]) {
        Nodes parts = stand_ins_.parts(first_[i]);
        parts.push_back(stand_ins_.add_run(*collected++));
        results[i] = stand_ins_.add_sequence(std::move(parts));
      }
    }
    results.insert(results.end(), collected, last.end());
    return results;
  }

 private:
  /// What the body is given, from the counter and the tensors.
  Nodes with_sequences(const Nodes& all) {
    Nodes present;
    for (auto tensor = all.begin() + 1; const NodeId id : first_) {
      present.push_back(stand_ins_.is_sequence(id) ? stand_ins_.add_sequence({stand_ins_.add_run()}) : *tensor++);
    }
    return present;
  }

  /// The next tensors, what was appended to each sequence, and the body's other outputs.
  Nodes without_sequences(const Nodes& present, const Nodes& outputs) {
    if (outputs.size() < present.size()) fail("its body must give each value that it carries");
    Nodes next;
    Nodes collected;
    grows_.assign(present.size(), false);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (i >= present.size() || !stand_ins_.is_sequence(present[i])) {
        (i < present.size() ? next : collected).push_back(stand_ins_.require_plain(outputs[i]));
      } else if (outputs[i] != present[i]) {
        const Nodes& parts = stand_ins_.parts(outputs[i]);
        if (parts.size() != 2 || parts[0] != stand_ins_.parts(present[i])[0] || stand_ins_.is_run(parts[1])) {
          fail("a loop whose rounds are only known at run time may append one tensor to a sequence in each");
        }
        grows_[i] = true;
        collected.push_back(parts[1]);
      }
    }
    next.insert(next.end(), collected.begin(), collected.end());
    return next;
  }

  ModelBuilder& model_;
  StandIns& stand_ins_;
  Nodes first_;
  std::vector<bool> grows_;
};

/// A loop that counts its rounds. `goes_on(round, values)` gives a bool, and `body(round, values)` the next values and
/// those to collect. The result is the last values and the collections.
///
/// It is unrolled if `goes_on` is known at import throughout, and `is_short`.
Nodes counted_loop(Call& call, const Nodes& first, bool is_short, const auto& goes_on, const auto& body) {
  ModelBuilder& model = call.model;
  for (Rounds rounds{first}; is_short && rounds.count <= max_rounds;) {
    const NodeId round = counted(model, rounds.count);
    const NodeId condition = goes_on(round, rounds.carried);
    if (!model.is_constant(condition)) break;
    if (holds(call, condition) == 0 && rounds.count == 0) break;  // Only the body knows the shapes of what it collects.
    if (holds(call, condition) == 0) return rounds.results(model);
    rounds.add(call, body(round, rounds.carried));
  }
  return RecordedLoop(call, first).add(goes_on, body);
}

/// The condition is the first carried value. It counts only if the node has one to start with.
inline NodeId loop(Call& call) {
  ModelBuilder& model = call.model;
  if (!call.has(0) && !call.has(1)) fail("the loop has no end");
  const auto scalar = [&](NodeId id) { return model.reshape(call.stand_ins.require_plain(id), {}); };
  Nodes first{call.has(1) ? scalar(call.input(1)) : model.add(Fill{{}, 1, ElementType::boolean}, {})};
  for (int i = 2; i < call.input_count(); ++i) first.push_back(call.any_input(i));
  const NodeId trips = call.has(0) ? scalar(call.input(0)) : absent;
  const Body body = call.body("body");
  const auto goes_on = [&](NodeId round, const Nodes& values) {
    const NodeId in_range = trips == absent ? values[0] : model.add(Compare{Relation::less}, {round, trips});
    return call.has(1) ? model.add(Bitwise{BitOp::bit_and}, {in_range, values[0]}) : in_range;
  };
  const bool is_short = call.has(1) || !model.is_constant(trips) || model.integers(trips).front() <= max_rounds;
  const NodeId starts = goes_on(model.add(Fill{{}, 0, ElementType::i64}, {}), first);
  const bool is_never_run = model.is_constant(starts) && holds(call, starts) == 0;
  if (is_never_run && std::ssize(first) - 1 == call.output_count())
    return call.set_outputs({first.begin() + 1, first.end()});
  const Nodes results = counted_loop(call, first, is_short, goes_on, [&](NodeId round, Nodes values) {
    values.insert(values.begin(), round);
    Nodes outputs = body(values);
    if (!outputs.empty()) outputs[0] = scalar(outputs[0]);
    return outputs;
  });
  return call.set_outputs({results.begin() + 1, results.end()});
}

/// An attribute with one number for each scanned input or output, by default 0.
inline Integers scan_list(Call& call, const std::string& name, std::size_t count) {
  Integers list = call.integers(name, Integers(count, 0));
  if (list.size() != count) fail("the attribute " + name + " must have " + std::to_string(count) + " values");
  return list;
}

inline NodeId scan(Call& call) {
  ModelBuilder& model = call.model;
  if (call.opset < 9) fail("only the operator of opset 9 and later is implemented");
  const int scanned = to_int(call.integer("num_scan_inputs"));
  if (scanned < 1 || scanned > call.input_count()) fail("num_scan_inputs must be from 1 to the number of inputs");
  const int carried = call.input_count() - scanned;
  Integers axes = scan_list(call, "scan_input_axes", scanned);
  const Integers backwards = scan_list(call, "scan_input_directions", scanned);
  for (int i = 0; i < scanned; ++i) axes[i] = checked_axis(axes[i], call.shape(carried + i).rank);
  const Amount steps = model.extent(call.input(carried), to_int(axes[0]));
  for (int i = 1; i < scanned; ++i) {
    model.require_equal(model.extent(call.input(carried + i), to_int(axes[i])), steps,
                        "the scanned inputs must be equally long");
  }
  Nodes first(carried);
  for (int i = 0; i < carried; ++i) first[i] = call.input(i);
  const Body body = call.body("body");
  const NodeId count = model.reshape(model.list({steps}), {});
  const auto goes_on = [&](NodeId round, const Nodes& /*values*/) {
    return model.add(Compare{Relation::less}, {round, count});
  };
  Nodes outputs = counted_loop(call, first, steps.most() <= max_rounds, goes_on, [&](NodeId round, Nodes values) {
    for (int i = 0; i < scanned; ++i) {
      const NodeId place = backwards[i] != 0 ? apply(model, Op::subtract, number(model, -1, round), round) : round;
      values.push_back(gathered(model, call.input(carried + i), to_int(axes[i]), place));
    }
    return body(values);
  });
  const Integers output_axes = scan_list(call, "scan_output_axes", outputs.size() - carried);
  const Integers prepends = scan_list(call, "scan_output_directions", outputs.size() - carried);
  for (std::size_t i = 0; i < output_axes.size(); ++i) {
    NodeId& stack = outputs[carried + i];
    stack = model.with_extent(stack, 0, steps, "each step must give a value");
    if (prepends[i] != 0) stack = model.add(Reverse{{0}}, {stack});
    const int rank = model.shape(stack).rank;
    const int axis = checked_axis(output_axes[i], rank);
    stack = model.transpose(stack, spliced(axis_range(1, rank), axis, axis, {0}));
  }
  return call.set_outputs(outputs);
}

}  // namespace ingot::inline INGOT_ABI::detail::onnx
