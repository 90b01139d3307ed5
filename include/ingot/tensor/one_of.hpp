// A tagged union of plain values, for the long lists of layers and kernels.
//
// `std::variant` nests one union for each alternative. With 60 of them, every source took seconds to instantiate it,
// and the optimizer a chain of calls to reach a descriptor. Here the unions are two deep, with twelve members each.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

INGOT_HIDDEN inline constexpr std::size_t union_width = 12;

template <std::size_t Index>
using Place = std::integral_constant<std::size_t, Index>;

#define INGOT_EACH_MEMBER(of) of(0) of(1) of(2) of(3) of(4) of(5) of(6) of(7) of(8) of(9) of(10) of(11)

/// `Member<i>` is the type of the `i`-th.
template <template <std::size_t> class Member>
union Union {
#define INGOT_MEMBER(i)                                                                               \
  Member<i> m##i;                                                                                     \
  template <class... Arguments>                                                                       \
  constexpr explicit Union(Place<i> /*place*/, const Arguments&... arguments) : m##i(arguments...) {} \
  [[gnu::always_inline]] constexpr const Member<i>& at(Place<i> /*place*/) const { return m##i; }
  INGOT_EACH_MEMBER(INGOT_MEMBER)
#undef INGOT_MEMBER

  /// `visitor(member)`. `Self` is this type, with or without `const`.
  template <class Result, class Self, class Visitor>
  static constexpr Result visit(Self& self, std::size_t index, const Visitor& visitor) {
    switch (index) {
#define INGOT_CASE(i) \
  case i: return visitor(self.m##i);
      INGOT_EACH_MEMBER(INGOT_CASE)
#undef INGOT_CASE
      default: __builtin_unreachable();
    }
  }

  /// The same where the members are unions too, and `index` counts through theirs.
  template <class Result, class Self, class Visitor>
  static constexpr Result visit_nested(Self& self, std::size_t index, const Visitor& visitor) {
    switch (index / union_width) {
#define INGOT_CASE(i) \
  case i: return Member<i>::template visit<Result>(self.m##i, index % union_width, visitor);
      INGOT_EACH_MEMBER(INGOT_CASE)
#undef INGOT_CASE
      default: __builtin_unreachable();
    }
  }
};

#undef INGOT_EACH_MEMBER

template <std::size_t Index, class T>
struct Indexed {
  using Type = T;
  static constexpr std::size_t index = Index;
};

/// Finds a type by its index, or the index of a type, by deducing a base class. That takes no recursion.
template <class Indices, class... Ts>
struct TypeTable;
template <std::size_t... I, class... Ts>
struct TypeTable<std::index_sequence<I...>, Ts...> : Indexed<I, Ts>... {};

template <std::size_t Index, class T>
Indexed<Index, T> entry_at(const Indexed<Index, T>* table);
template <class T, std::size_t Index>
Indexed<Index, T> entry_of(const Indexed<Index, T>* table);

}  // namespace detail

/// Holds one of some distinct, trivially copyable types. At first that is the first.
template <class... Ts>
class OneOf {
  using Table = const detail::TypeTable<std::index_sequence_for<Ts...>, Ts...>*;
  static constexpr std::size_t width = detail::union_width;

 public:
  static constexpr std::size_t size = sizeof...(Ts);
  static_assert(size <= width * width);

  template <std::size_t Index>
  using At = typename decltype(detail::entry_at<Index>(Table{}))::Type;
  template <class T>
  static constexpr std::size_t index_of = decltype(detail::entry_of<T>(Table{}))::index;

  constexpr OneOf() : OneOf(At<0>{}) {}
  template <class T, std::size_t Index = decltype(detail::entry_of<T>(Table{}))::index>
  constexpr OneOf(const T& value)
      : groups_(detail::Place<Index / width>{}, detail::Place<Index % width>{}, value), index_(Index) {}

  /// The place of the present alternative in the list.
  constexpr std::size_t index() const { return index_; }

  /// Whether this is the present alternative.
  template <class T>
  constexpr bool is() const {
    return index_ == decltype(detail::entry_of<T>(Table{}))::index;
  }

  /// It must hold a `T`.
  template <class T>
  constexpr const T& as() const {
    constexpr std::size_t index = decltype(detail::entry_of<T>(Table{}))::index;
    if (index_ != index) detail::fail("a layer was read as one of another kind");
    return groups_.at(detail::Place<index / width>{}).at(detail::Place<index % width>{});
  }
  template <class T>
  constexpr T& as() {
    return const_cast<T&>(std::as_const(*this).template as<T>());
  }

  /// Null unless it holds a `T`.
  template <class T>
  constexpr const T* get_if() const {
    return is<T>() ? &as<T>() : nullptr;
  }
  template <class T>
  constexpr T* get_if() {
    return is<T>() ? &as<T>() : nullptr;
  }

  /// `visitor(value)`, which must give one type for all.
  template <class Visitor, class Result = std::invoke_result_t<const Visitor&, const At<0>&>>
  constexpr Result visit(const Visitor& visitor) const {
    return decltype(groups_)::template visit_nested<Result>(groups_, index_, visitor);
  }
  /// The same for a visitor that changes the value.
  constexpr void modify(const auto& visitor) {
    decltype(groups_)::template visit_nested<void>(groups_, index_, visitor);
  }

  /// A template, so that it is compiled only for types that can be compared.
  template <class Same = OneOf>
  constexpr bool operator==(const std::type_identity_t<Same>& other) const {
    return index_ == other.index_ && visit([&other]<class T>(const T& own) { return own == other.template as<T>(); });
  }

 private:
  /// Members past the last type repeat the first, and are never active.
  template <std::size_t First>
  struct From {
    template <std::size_t Index>
    using Member = At<(First + Index < size ? First + Index : 0)>;
  };
  template <std::size_t Index>
  using Group = detail::Union<From<(Index * width < size ? Index * width : 0)>::template Member>;

  detail::Union<Group> groups_;
  unsigned char index_;
};

/// As `std::get` on a variant.
template <std::size_t Index, class... Ts>
constexpr const auto& get(const OneOf<Ts...>& any) {
  return any.template as<typename OneOf<Ts...>::template At<Index>>();
}

}  // namespace ingot::inline INGOT_ABI
