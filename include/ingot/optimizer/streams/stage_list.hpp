// The stages of one chain: joins those that go together, and gives each result its rows.
#pragma once

#include <algorithm>

#include "ingot/graph/node.hpp"

namespace ingot::inline INGOT_ABI::detail {

class StageList {
 public:
  /// Rows of the result of a stage.
  struct Rows {
    int stage = -1;
    int first = 0;
    int count = 0;
  };

  constexpr Rows add(const StreamStage& stage, Rows from, Rows other, const Elementwise& operation = {}) {
    drafts_.push_back({stage, operation, from, other});
    return {drafts_.size() - 1, 0, stage.rows};
  }

  /// Appends the stages to `steps`, and returns the rows of scratch that they need.
  constexpr int finish(List<EpilogueStep>& steps) {
    for (const Draft& draft : drafts_) {
      if (draft.from.stage >= 0) ++drafts_[draft.from.stage].readers;
      if (draft.other.stage >= 0) ++drafts_[draft.other.stage].readers;
    }
    for (Draft& draft : drafts_) {
      if (!join(draft, draft.from, draft.other)) join(draft, draft.other, draft.from);
    }
    for (Draft& draft : drafts_) {
      if (!join_sum(draft, draft.from, draft.other)) join_sum(draft, draft.other, draft.from);
    }
    for (Draft& draft : drafts_) {
      if (draft.stage.kind == StageKind::none) continue;
      if (draft.total >= 0) {
        drafts_[draft.total].stage.to = draft.stage.total = drafts_[drafts_[draft.total].from.stage].stage.to;
      }
      // An elementwise stage goes up its rows, so it may write over whole operands, which lie no lower than its result.
      const bool is_elementwise = draft.stage.kind >= StageKind::gate;
      if (is_elementwise) take_operands(draft);
      if (draft.stage.kind != StageKind::write && draft.stage.kind != StageKind::remember) allocate(draft.stage);
      if (!is_elementwise) take_operands(draft);
      steps.push_back({.operation = draft.operation, .stage = draft.stage});
    }
    return is_taken_.size();
  }

 private:
  struct Draft {
    StreamStage stage = {};
    Elementwise operation = {};
    Rows from = {};
    Rows other = {};
    int readers = 0;
    int total = -1;  // The addition that this stage does in place, over the rows of that one's `from`.

    constexpr bool maps(Op op) const { return stage.kind == StageKind::map && operation.op == op; }
  };

  /// The stage that gives these rows, if it gives no others and they have one reader.
  constexpr Draft* sole_source(Rows rows) {
    Draft& source = drafts_[rows.stage];
    return source.readers == 1 && source.stage.rows == rows.count ? &source : nullptr;
  }

  /// convolve + b  ⇒  convolve that adds b;  tanh * sigmoid  ⇒  gate
  constexpr bool join(Draft& draft, Rows a, Rows b) {
    if (!draft.maps(Op::add) && !draft.maps(Op::multiply)) return false;
    Draft* const first = sole_source(a);
    if (first == nullptr) return false;
    if (draft.maps(Op::add) && first->stage.kind == StageKind::convolve && !first->stage.adds) {
      draft = {first->stage, {}, first->from, b, draft.readers};
      draft.stage.adds = true;
    } else if (Draft* const second = sole_source(b);
               draft.maps(Op::multiply) && first->maps(Op::tanh) && second != nullptr && second->maps(Op::sigmoid)) {
      draft = {{.kind = StageKind::gate, .rows = a.count}, {}, first->from, second->from, draft.readers};
      second->stage.kind = StageKind::none;
    } else {
      return false;
    }
    first->stage.kind = StageKind::none;
    return true;
  }

  /// An activation waits for arithmetic, so it has time to add its result to a sum that nothing else reads.
  constexpr bool join_sum(Draft& draft, Rows sum, Rows term) {
    if (!draft.maps(Op::add) || sum.stage >= term.stage || sole_source(sum) == nullptr) return false;
    Draft& source = drafts_[term.stage];
    if (source.stage.kind != StageKind::gate && !source.maps(Op::tanh)) return false;
    if (source.stage.adds || source.stage.rows != term.count || source.readers < 2) return false;
    source.stage.adds = true;
    source.total = static_cast<int>(&draft - drafts_.begin());
    --source.readers;
    draft.stage.kind = StageKind::none;
    draft.from = sum;
    return true;
  }

  constexpr void take_operands(Draft& draft) {
    draft.stage.from = take(draft.from);
    draft.stage.other = take(draft.other);
  }

  /// The first row of an operand. Its last reader frees it.
  constexpr int take(Rows rows) {
    if (rows.stage < 0) return 0;
    Draft& source = drafts_[rows.stage];
    if (--source.readers == 0) std::fill_n(is_taken_.begin() + source.stage.to, source.stage.rows, false);
    return source.stage.to + rows.first;
  }

  /// The lowest rows that are free.
  constexpr void allocate(StreamStage& stage) {
    for (int row = 0; row < stage.to + stage.rows; ++row) {
      if (row == is_taken_.size()) is_taken_.push_back(false);
      if (is_taken_[row]) stage.to = row + 1;
    }
    std::fill_n(is_taken_.begin() + stage.to, stage.rows, true);
  }

  List<Draft> drafts_;
  List<bool> is_taken_;  // By row.
};

}  // namespace ingot::inline INGOT_ABI::detail
