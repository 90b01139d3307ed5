// The two ways in which the product loop gets a panel's groups: unpacked in registers, or from scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ingot/backends/cpu/isa/block_dot.hpp"
#include "ingot/backends/cpu/isa/cache.hpp"
#include "ingot/backends/cpu/isa/narrow_floats.hpp"
#include "ingot/layers/blocks/panel_layout.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::blocks {

/// All that an inner loop is compiled for. The forms of the scales are branches, which each layer always takes alike.
struct Coding {
  int bits = 4;
  bool has_table = false;
  bool is_bf16 = false;

  constexpr int steps() const { return bits == 6 ? 4 : 8; }
  constexpr bool is_full() const { return bits == 8 || has_table; }
  constexpr int middle() const { return is_full() ? 128 : 1 << (bits - 1); }
  constexpr bool operator==(const Coding&) const = default;

  static constexpr Coding of(BlockType type) {
    return {traits_of(type).bits, traits_of(type).has_table, type == BlockType::bf16};
  }
};

/// `visit.operator()<Coding>()`
inline auto with_coding(BlockType type, const auto& visit) {
  const Coding coding = Coding::of(type);
  if (coding.has_table) return visit.template operator()<Coding{4, true}>();
  if (coding.is_bf16) return visit.template operator()<Coding{16, false, true}>();
  if (coding.bits == 16) return visit.template operator()<Coding{16}>();
  if (coding.bits == 4) return visit.template operator()<Coding{4}>();
  if (coding.bits == 5) return visit.template operator()<Coding{5}>();
  if (coding.bits == 6) return visit.template operator()<Coding{6}>();
  return visit.template operator()<Coding{8}>();
}

/// Goes through a packed panel. After `advance()`, a weight is `scale(v) * (code - middle) + offset(v)`.
template <class Dot, Coding C>
class PackedPanel {
  using V = typename Dot::V;
  using Bytes = typename V::Bytes;
  using Words = typename V::Words;
  using Floats = typename V::Floats;

 public:
  static constexpr int steps = C.steps();

  PackedPanel(BlockType type, const std::byte* panel)
      : next_(panel),
        scale_type_(traits_of(type).scale_type),
        offset_(traits_of(type).offset),
        groups_(traits_of(type).groups()),
        reals_bytes_(C.bits == 16 ? 0 : 2 * V::lanes * static_cast<int>(size_of(scale_type_))),
        factors_bytes_(groups_ == 1 ? 0 : (has_offsets() ? 4 : 2) * V::lanes) {}

  bool has_offsets() const { return offset_ != BlockOffset::none; }

  [[gnu::always_inline]] void advance() {
    if (left_-- == 0) {
      left_ = groups_ - 1;
      header_ = std::exchange(next_, next_ + (has_offsets() ? 2 : 1) * reals_bytes_);
    }
    planes_ = next_ + factors_bytes_;
    next_ = planes_ + plane_bytes;
  }
  /// The same group of a later panel.
  [[gnu::always_inline]] void skip(std::ptrdiff_t bytes) {
    header_ += bytes;
    planes_ += bytes;
  }
  /// The hardware stops fetching ahead at the end of each page.
  [[gnu::always_inline]] void fetch_ahead() const {
    INGOT_UNROLL for (int done = 0; done <= plane_bytes; done += line_bytes)
        prefetch_near(reinterpret_cast<const float*>(planes_), (distance + done) / 4);
  }

  [[gnu::always_inline]] Floats scale(int v) const { return C.bits == 16 ? Floats{} + 1 : real(0, v); }
  [[gnu::always_inline]] Floats offset(int v) const {
    constexpr float middle = C.middle();
    const Floats stored = real(1, v);
    if (offset_ == BlockOffset::zero_point) return scale(v) * (middle - stored);
    return scale(v) * middle + (offset_ == BlockOffset::added ? stored : -stored);
  }

  [[gnu::always_inline]] auto codes(int step, int v) const
    requires(C.bits == 16)
  {
    const auto* const first = reinterpret_cast<const std::conditional_t<C.is_bf16, Bf16, Half>*>(planes_);
    typename Dot::Codes reals;
    INGOT_UNROLL for (int k = 0; k < 4; ++k) {
      reals.at[k] = as<Floats>(NarrowFloats<typename Dot::Arch>::load(first + (8 * step + 2 * k + v) * V::lanes).data);
    }
    return reals;
  }

  [[gnu::always_inline]] Bytes codes(int step, int v) const
    requires(C.bits < 16)
  {
    if constexpr (C.bits == 8) return as<Bytes>(plane(step, v) ^ (Dot::takes_signed ? 0x80808080 : 0));
    Words codes = plane(step / 2, v) >> step % 2 * 4 & 0x0F0F0F0F;
    if constexpr (C.has_table) return looked_up(as<Bytes>(codes));
    if constexpr (C.bits == 5 || C.bits == 6) {
      const int place = step * (C.bits - 4);
      const Words upper = plane(steps / 2, v);
      codes |= (place < 4 ? upper << (4 - place) : upper >> (place - 4)) & (C.bits == 5 ? 0x10101010 : 0x30303030);
    }
    return as<Bytes>(codes);
  }

 private:
  static constexpr int plane_bytes = steps * C.bits * V::width / 4;
  static constexpr int distance = 512;

  Words plane(int index, int v) const { return integer::load<Words>(planes_ + (2 * index + v) * V::width); }

  [[gnu::always_inline]] static Bytes looked_up(Bytes codes) {
    Bytes found;
#if defined(INGOT_NEON)
    found = as<Bytes>(vqtbl1q_s8(vld1q_s8(block_table), as<uint8x16_t>(codes)));
#else
    if constexpr (V::looks_up) {
      found = as<Bytes>(V::R::look_up_16(block_table, as<typename V::Raw>(codes)));
    } else {
      for (int i = 0; i < V::width; ++i) found[i] = block_table[codes[i]];
    }
#endif
    return Dot::takes_signed ? found : found ^ 128;
  }

  /// The scales are the first kind of real, and the offsets the second.
  [[gnu::always_inline]] Floats real(int kind, int v) const {
    const auto load = [&]<class T>(T /*type*/) __attribute__((always_inline)) {
      return as<Floats>(
          NarrowFloats<typename Dot::Arch>::load(reinterpret_cast<const T*>(header_) + (2 * kind + v) * V::lanes).data);
    };
    const Floats whole = scale_type_ == ElementType::f16    ? load(Half{})
                         : scale_type_ == ElementType::bf16 ? load(Bf16{})
                                                            : load(0.F);
    if (C.bits == 8 || C.has_table || factors_bytes_ == 0) return whole;
    return whole * V::floats_of((V::ints_of(planes_ - factors_bytes_ + (2 * kind + v) * V::lanes) ^ 128) - 128);
  }

  const std::byte* next_;
  const std::byte* header_ = nullptr;
  const std::byte* planes_ = nullptr;
  ElementType scale_type_;
  BlockOffset offset_;
  int groups_;
  int reals_bytes_;
  int factors_bytes_;
  int left_ = 0;
};

/// A group with a byte for each code.
template <class V, int Steps>
struct UnpackedGroup {
  typename V::Bytes codes[Steps][2];
  typename V::Floats scales[2];
  typename V::Floats offsets[2];
};

/// The same interface on such groups.
template <class V, int Steps>
class UnpackedPanel {
 public:
  using Group = UnpackedGroup<V, Steps>;
  static constexpr int steps = Steps;

  template <class Packed>
  [[gnu::noinline, gnu::flatten]] static UnpackedPanel unpack(Packed packed, int groups, std::byte* scratch) {
    auto* const first = reinterpret_cast<Group*>(scratch);
    for (Group* to = first; to != first + groups; ++to) {
      packed.advance();
      INGOT_UNROLL for (int v = 0; v < 2; ++v) {
        INGOT_UNROLL for (int step = 0; step < Steps; ++step) to->codes[step][v] = packed.codes(step, v);
        to->scales[v] = packed.scale(v);
        if (packed.has_offsets()) to->offsets[v] = packed.offset(v);
      }
    }
    return {first, packed.has_offsets()};
  }

  const Group& group(int index) const { return next_[index]; }
  bool has_offsets() const { return has_offsets_; }
  void advance() { ++next_; }
  auto scale(int v) const { return next_[-1].scales[v]; }
  auto offset(int v) const { return next_[-1].offsets[v]; }
  auto codes(int step, int v) const { return next_[-1].codes[step][v]; }

 private:
  UnpackedPanel(const Group* first, bool has_offsets) : next_(first), has_offsets_(has_offsets) {}

  const Group* next_;
  bool has_offsets_;
};

/// Writes a panel as f32 [depth, width].
template <class Arch, Coding C>
[[gnu::noinline, gnu::flatten]] void decode_panel(const PanelLayout& layout, const std::byte* panel, float* to) {
  using Dot = FloatDot<Arch, C.middle()>;
  constexpr int lanes = Dot::V::lanes;
  constexpr int steps = C.steps();
  PackedPanel<Dot, C> packed(layout.type, panel);
  for (int done = 0; done < layout.depth; done += 4 * steps, to += 8 * steps * lanes) {
    packed.advance();
    INGOT_UNROLL for (int v = 0; v < 2; ++v) {
      const auto scale = packed.scale(v);
      const auto offset = packed.has_offsets() ? packed.offset(v) : typename Dot::Sum{};
      INGOT_UNROLL for (int step = 0; step < steps; ++step) {
        const auto codes = Dot::prepare(packed.codes(step, v));
        INGOT_UNROLL for (int k = 0; k < 4; ++k)
            integer::store(to + (8 * step + 2 * k + v) * lanes, codes.at[k] * scale + offset);
      }
    }
  }
}

}  // namespace ingot::inline INGOT_ABI::detail::cpu::blocks
