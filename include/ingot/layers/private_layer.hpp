// A fused layer that only one back end knows, as a node holds it.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ingot/layers/descriptor.hpp"

namespace ingot::inline INGOT_ABI {

/// Holds a descriptor that is not in `Layer`'s list, so a back end adds a fusion without a change to the core.
///
/// Besides `flops`, such a descriptor has `attributes()`, which ties its numbers, flags and enumerators, none of them
/// an open extent. `spread_filter()` gives the input that is a filter which meets padding, or -1.
struct PrivateLayer {
  static constexpr int capacity = 20;

  /// Each calls the member of that name on the descriptor that is held.
  struct Functions {
    const char* kind = "";
    int (*arity)(const PrivateLayer&) = nullptr;
    int (*spread_filter)(const PrivateLayer&) = nullptr;
    Inferred (*infer)(const PrivateLayer&, InputInfos) = nullptr;
    std::int64_t (*flops)(const PrivateLayer&, InputInfos, const Shape&) = nullptr;
  };

  const Functions* functions = nullptr;
  /// One for each attribute. The descriptor's own bytes would not do, as no constant may hold their padding.
  std::int32_t words[capacity] = {};

  template <Descriptor L>
  static constexpr PrivateLayer of(L layer) {
    static_assert(std::tuple_size_v<decltype(layer.attributes())> <= capacity);
    PrivateLayer held{&Table<L>::functions};
    std::int32_t* word = held.words;
    std::apply([&word](auto... values) { ((*word++ = converted<std::int32_t>(values)), ...); }, layer.attributes());
    return held;
  }

  /// Whether it holds an `L`.
  template <Descriptor L>
  constexpr bool is() const {
    return std::string_view(kind()) == L{}.kind();
  }

  /// It must hold an `L`.
  template <Descriptor L>
  constexpr L as() const {
    L layer;
    const std::int32_t* word = words;
    std::apply([&word]<class... Ts>(Ts&... values) { ((values = converted<Ts>(*word++)), ...); }, layer.attributes());
    return layer;
  }

  static constexpr bool is_fused = true;
  constexpr const char* kind() const { return functions->kind; }
  constexpr int arity() const { return functions->arity(*this); }
  constexpr int spread_filter() const { return functions->spread_filter(*this); }
  constexpr Inferred infer(InputInfos inputs) const { return functions->infer(*this, inputs); }
  constexpr std::int64_t flops(InputInfos inputs, const Shape& output) const {
    return functions->flops(*this, inputs, output);
  }
  constexpr bool operator==(const PrivateLayer&) const = default;

 private:
  template <class To, class From>
  static constexpr To converted(From value) {
    static_assert(sizeof(To) <= sizeof(std::int32_t) && sizeof(From) <= sizeof(std::int32_t));
    if constexpr (std::is_floating_point_v<To> || std::is_floating_point_v<From>) {
      return std::bit_cast<To>(value);
    } else {
      return static_cast<To>(value);
    }
  }

  template <class L>
  struct Table;
};

template <class L>
struct PrivateLayer::Table {
  INGOT_HIDDEN static constexpr Functions functions{
      .kind = L{}.kind(),
      .arity = [](const PrivateLayer& held) { return held.as<L>().arity(); },
      .spread_filter = [](const PrivateLayer& held) { return held.as<L>().spread_filter(); },
      .infer = [](const PrivateLayer& held, InputInfos inputs) { return held.as<L>().infer(inputs); },
      .flops = [](const PrivateLayer& held, InputInfos inputs,
                  const Shape& output) { return held.as<L>().flops(inputs, output); }};
};

}  // namespace ingot::inline INGOT_ABI
