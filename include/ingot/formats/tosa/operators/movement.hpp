// TOSA's operators that move values.
#pragma once

#include <vector>

#include "ingot/formats/tosa/operators/call.hpp"
#include "ingot/graph/composites/repetition.hpp"

namespace ingot::inline INGOT_ABI::detail::tosa {

inline Imported import_concat(const Call& call) {
  std::vector<NodeId> parts(call.count());
  for (int i = 0; i < call.count(); ++i) parts[i] = call[i].id;
  return {&call.progress.model, call.progress.model.add(Layer(Concat{call.axis()}), parts)};
}

inline Imported import_pad(const Call& call) {
  const Imported x = call[0];
  const std::vector<int> amounts = call.list(1, 2 * x.shape().rank, "the padding");
  const double value = call.number(2, "the padding's value");
  Pad pad;
  for (int axis = 0; axis < x.shape().rank; ++axis) {
    pad.before.push_back(amounts[2 * axis]);
    pad.after.push_back(amounts[2 * axis + 1]);
  }
  if (is_real(x.type()) || std::abs(value) <= 0x1p24) {
    pad.value = static_cast<float>(value);
    return x.then(pad);
  }
  return (x - x.scalar(value)).then(pad) + value;  // The layer's own value is an f32, and integers wrap.
}

inline Imported import_reshape(const Call& call) {
  const int rank = static_cast<int>(call.values(1, "the shape").info().size());
  return call[0].reshaped(shape_of(call.list(1, rank, "the shape")));
}

inline Imported import_slice(const Call& call) {
  const int rank = call[0].shape().rank;
  return call[0].then(Slice{shape_of(call.list(1, rank, "the start")), shape_of(call.list(2, rank, "the size"))});
}

inline Imported import_tile(const Call& call) {
  return call[0].then(Tile{shape_of(call.list(1, call[0].shape().rank, "the multiples"))});
}

inline Imported import_reverse(const Call& call) { return call[0].then(Reverse{{call.axis()}}); }
inline Imported import_transpose(const Call& call) {
  return call[0].then(Transpose{shape_of(call.attributes.permutation)});
}
inline Imported import_gather(const Call& call) { return call.of_rank(0, 3).then(Gather{1, 1}, call.of_rank(1, 2)); }
inline Imported import_select(const Call& call) { return call[0].choose(call[1], call[2]); }
inline Imported import_identity(const Call& call) { return call.raw(0); }

inline Imported import_scatter(const Call& call) {
  const Imported updates = call.of_rank(2, 3);
  const Shape rows = call.of_rank(1, 2).shape();
  const Imported indices = call[1].reshaped({rows[0], rows[1], 1}).then(Broadcast{updates.shape()});
  return call.of_rank(0, 3).then(ScatterElements{1}, indices, updates);
}

}  // namespace ingot::inline INGOT_ABI::detail::tosa
