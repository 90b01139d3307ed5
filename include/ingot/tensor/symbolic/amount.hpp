// Arithmetic on whole numbers that may be open until run time.
#pragma once

#include <concepts>
#include <cstdint>
#include <numeric>

#include "ingot/tensor/symbolic/polynomial.hpp"

namespace ingot::inline INGOT_ABI {

/// A number, or a formula in a pool. Arithmetic on numbers needs no pool, and on formulas it adds to theirs.
///
/// Results are simplified, so `==` tells that two amounts are equal on every run. Where it does not hold they may still
/// be equal on some.
class Amount {
 public:
  constexpr Amount(std::integral auto number) : number_(static_cast<std::int64_t>(number)) {}
  /// `pool` may be null for a fixed extent.
  constexpr Amount(FormulaPool* pool, Extent extent) : number_(extent.code) {
    if (!extent.is_open()) return;
    if (pool == nullptr) detail::reject_open_extent();
    const detail::Interval bounds = pool->bounds(extent);
    pool_ = bounds.least == bounds.most ? nullptr : pool;
    if (pool_ == nullptr) number_ = bounds.least;
  }

  /// Whether a run decides it.
  constexpr bool is_open() const { return pool_ != nullptr; }
  /// Null for a number.
  constexpr FormulaPool* pool() const { return pool_; }
  /// The number. It is an `Error` if there is none.
  constexpr std::int64_t fixed() const {
    if (is_open()) detail::reject_open_extent();
    return number_;
  }
  /// What it can be on any run.
  constexpr detail::Interval bounds() const {
    return is_open() ? pool_->bounds(*this) : detail::Interval{number_, number_};
  }
  /// The lower bound.
  constexpr std::int64_t least() const { return bounds().least; }
  /// The upper bound.
  constexpr std::int64_t most() const { return bounds().most; }
  /// The value that kernels are chosen for.
  constexpr std::int64_t typical() const { return is_open() ? pool_->typical(Extent(*this)) : number_; }

  /// A number that is out of range for an extent stays so.
  constexpr operator Extent() const {
    if (is_open()) return Extent::of_code(static_cast<int>(number_));
    return static_cast<int>(std::clamp<std::int64_t>(number_, Extent::lowest_number, -Extent::lowest_number));
  }
  /// The same without loss.
  constexpr Extent stored_in(FormulaPool& pool) const { return is_open() ? Extent(*this) : pool.number(number_); }

  friend constexpr bool operator==(const Amount& a, const Amount& b) {
    return a.number_ == b.number_ && a.pool_ == b.pool_;
  }

  friend constexpr Amount operator+(const Amount& a, const Amount& b) { return a.plus(b, 1); }
  friend constexpr Amount operator-(const Amount& a, const Amount& b) { return a.plus(b, -1); }
  friend constexpr Amount operator-(const Amount& a) { return Amount(0).plus(a, -1); }
  friend constexpr Amount operator*(const Amount& a, const Amount& b) { return a.times(b); }
  /// Rounds down. A divisor of 0 gives 0, or the quotient of the formulas if that is exact.
  friend constexpr Amount operator/(const Amount& a, const Amount& b) { return a.over(b); }

  /// Bounds on this less another, which are tighter than those of each apart.
  constexpr detail::Interval excess_over(const Amount& other) const {
    if (!is_open() && !other.is_open()) return plus(other, -1).bounds();
    return combined(other, -1).bounds();
  }

  /// Whether this is a formula of this kind that has `part` as an operand, at any depth.
  constexpr bool includes(FormulaKind kind, const Amount& part, int depth = 6) const {
    if (*this == part) return true;
    if (depth == 0 || !is_open() || !pool_->is(*this, kind)) return false;
    const Formula& own = (*pool_)[*this];
    return Amount(pool_, own.a).includes(kind, part, depth - 1) || Amount(pool_, own.b).includes(kind, part, depth - 1);
  }

 private:
  static constexpr Amount of(const detail::Polynomial& polynomial, FormulaPool* pool) {
    return polynomial.terms.empty() ? Amount(polynomial.constant) : Amount(pool, polynomial.stored());
  }

  constexpr FormulaPool* pool_with(const Amount& other) const { return is_open() ? pool_ : other.pool_; }

  constexpr detail::Polynomial polynomial(FormulaPool* pool) const {
    detail::Polynomial result(*pool, is_open() ? 0 : detail::saturated(number_));
    if (is_open()) result.add(Extent(*this));
    return result;
  }

  constexpr detail::Polynomial combined(const Amount& other, int sign) const {
    detail::Polynomial result = polynomial(pool_with(other));
    result.add_product(other.polynomial(pool_with(other)), {sign});
    return result;
  }

  constexpr Amount plus(const Amount& other, int sign) const {
    if (is_open() || other.is_open()) return of(combined(other, sign), pool_with(other));
    return detail::value_of(FormulaKind::sum, number_, sign * detail::saturated(other.number_));
  }

  constexpr Amount times(const Amount& other) const {
    FormulaPool* const pool = pool_with(other);
    if (pool == nullptr) return detail::saturated_product(number_, other.number_);
    const detail::Polynomial left = polynomial(pool);
    const detail::Polynomial right = other.polynomial(pool);
    if (left.terms.size() * right.terms.size() > 4096) detail::fail("the formula of an extent has over 4,096 terms");
    detail::Polynomial result(*pool);
    result.add_product(left, {right.constant});
    for (const auto& term : right.terms) result.add_product(left, term);
    return of(result, pool);
  }

  constexpr Amount over(const Amount& divisor) const {
    FormulaPool* const pool = pool_with(divisor);
    if (pool == nullptr || divisor == 0) return detail::value_of(FormulaKind::quotient, number_, divisor.number_);
    if (!divisor.is_open()) {
      const std::int64_t by = detail::saturated(divisor.number_);
      return by < 0 ? (-*this).over_number(-by) : over_number(by);
    }
    if (detail::Polynomial exact = polynomial(pool); exact.divide_exactly(divisor.polynomial(pool))) {
      return of(exact, pool);
    }
    return {pool, pool->operation(FormulaKind::quotient, stored_in(*pool), divisor)};
  }

  /// Whole multiples of the divisor come out of the quotient, and a quotient of a quotient becomes one.
  constexpr Amount over_number(std::int64_t divisor) const {
    const detail::Polynomial all = polynomial(pool_);
    detail::Polynomial whole(*pool_, detail::floor_quotient(all.constant, divisor));
    detail::Polynomial rest(*pool_, all.constant - whole.constant * divisor);
    std::int64_t common = divisor;
    for (const auto& term : all.terms) {
      if (term.coefficient % divisor == 0) {
        whole.add({term.coefficient / divisor, term.monomial});
      } else {
        rest.add(term);
        common = std::gcd(common, term.coefficient);
      }
    }
    if (rest.terms.empty()) return of(whole, pool_);
    for (auto& term : rest.terms) term.coefficient /= common;
    rest.constant /= common;
    divisor /= common;
    const Formula inner = (*pool_)[rest.terms[0].monomial];
    if (rest.terms.size() == 1 && rest.terms[0].coefficient == 1 && inner.kind == FormulaKind::quotient &&
        !inner.b.is_open()) {
      const Amount by(pool_, inner.b);
      return of(whole, pool_) + (Amount(pool_, inner.a) + by * rest.constant) / (by * divisor);
    }
    return of(whole, pool_) +
           Amount(pool_, pool_->operation(FormulaKind::quotient, rest.stored(), pool_->number(divisor)));
  }

  FormulaPool* pool_ = nullptr;
  std::int64_t number_ = 0;  // Or the code of an open extent.
};

namespace detail {

/// An operation whose two operands may swap. One of them is open.
constexpr Amount commutative(FormulaKind kind, const Amount& a, const Amount& b) {
  if (a.includes(kind, b)) return a;
  if (b.includes(kind, a)) return b;
  FormulaPool* const pool = a.is_open() ? a.pool() : b.pool();
  const Extent x = a.stored_in(*pool);
  const Extent y = b.stored_in(*pool);
  return {pool, x.code > y.code ? pool->operation(kind, x, y) : pool->operation(kind, y, x)};
}

/// Whether `a <= b` on every run, as far as that can be shown.
constexpr bool never_exceeds(const Amount& a, const Amount& b, int depth = 3) {
  if (a.most() <= b.least()) return true;
  if (!a.is_open() && !b.is_open()) return false;
  if (a.excess_over(b).most <= 0) return true;
  for (const Amount* side : {&a, &b}) {
    if (depth == 0 || !side->is_open()) continue;
    const Formula own = (*side->pool())[*side];
    if (own.kind != FormulaKind::minimum && own.kind != FormulaKind::maximum) continue;
    const auto holds = [&](Extent operand) {
      const Amount part(side->pool(), operand);
      return never_exceeds(side == &a ? part : a, side == &a ? b : part, depth - 1);
    };
    const bool one_suffices = (own.kind == FormulaKind::minimum) == (side == &a);
    if (one_suffices ? holds(own.a) || holds(own.b) : holds(own.a) && holds(own.b)) return true;
  }
  return false;
}

constexpr Amount smaller(const Amount& a, const Amount& b) {
  return never_exceeds(a, b) ? a : never_exceeds(b, a) ? b : commutative(FormulaKind::minimum, a, b);
}

constexpr Amount larger(const Amount& a, const Amount& b) {
  return never_exceeds(b, a) ? a : never_exceeds(a, b) ? b : commutative(FormulaKind::maximum, a, b);
}

constexpr Amount clamped(const Amount& value, const Amount& low, const Amount& high) {
  return smaller(larger(value, low), high);
}

/// `condition != 0 ? a : b`
constexpr Amount choose(const Amount& condition, const Amount& a, const Amount& b) {
  if (a == b || !condition.bounds().holds(0)) return a;
  if (!condition.is_open()) return b;
  FormulaPool& pool = *condition.pool();
  const Extent first = a.stored_in(pool);
  const Extent second = b.stored_in(pool);
  return {&pool, pool.operation(FormulaKind::choice, condition, first, second)};
}

/// 1 where `a < b`, and else 0.
constexpr Amount is_below(const Amount& a, const Amount& b) {
  if (!a.is_open() && !b.is_open()) return a.fixed() < b.fixed() ? 1 : 0;
  return never_exceeds(b, a) ? Amount(0) : clamped(b - a, 0, 1);
}

/// 1 where `a == b`, and else 0.
constexpr Amount is_same(const Amount& a, const Amount& b) {
  if (!a.is_open() && !b.is_open()) return a == b ? 1 : 0;
  return choose(a - b, 0, 1);
}

/// Rounds up.
constexpr Amount quotient_up(const Amount& a, const Amount& b) { return b.least() > 0 ? (a + b - 1) / b : -(-a / b); }

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
