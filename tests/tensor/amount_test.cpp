// Simplified formulas give what plain arithmetic gives, and stay within their bounds.
#include "ingot/tensor/symbolic/amount.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "support/cases.hpp"
#include "support/catch.hpp"

namespace amount_test {

namespace {

using ingot::Amount;
using ingot::FormulaPool;

constexpr int trials = 24;

/// An amount, and what it should be for each trial's values of the symbols.
struct Tracked {
  Amount amount;
  std::array<std::int64_t, trials> values = {};
};

std::int64_t floor_of(std::int64_t a, std::int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Tracked drawn_operation(testing::Random& random, const Tracked& x, const Tracked& y, const Tracked& z) {
  using namespace ingot::detail;
  const auto both = [&](const Amount& amount, const auto& plain) {
    Tracked result{amount};
    for (int i = 0; i < trials; ++i) result.values[i] = plain(x.values[i], y.values[i], z.values[i]);
    return result;
  };
  using N = std::int64_t;
  const Amount& a = x.amount;
  const Amount& b = y.amount;
  const bool divides = b.least() > 0 || b.most() < 0;
  switch (random.between(0, divides ? 11 : 7)) {
    case 0: return both(a + b, [](N p, N q, N) { return p + q; });
    case 1: return both(a - b, [](N p, N q, N) { return p - q; });
    case 2: return both(a * b, [](N p, N q, N) { return p * q; });
    case 3: return both(smaller(a, b), [](N p, N q, N) { return std::min(p, q); });
    case 4: return both(larger(a, b), [](N p, N q, N) { return std::max(p, q); });
    case 5: return both(choose(a, b, z.amount), [](N p, N q, N r) { return p != 0 ? q : r; });
    case 6: return both(is_below(a, b), [](N p, N q, N) { return p < q ? 1 : 0; });
    case 7: return both(is_same(a, b), [](N p, N q, N) { return p == q ? 1 : 0; });
    case 8: return both(quotient_up(a, b), [](N p, N q, N) { return -floor_of(-p, q); });
    default: return both(a / b, [](N p, N q, N) { return floor_of(p, q); });
  }
}

}  // namespace

TEST_CASE("a formula has the value of the arithmetic that made it", "[random]") {
  for (const std::uint32_t seed : testing::seeds(300)) {
    CAPTURE(seed);
    testing::Random random(seed);
    FormulaPool pool;
    std::vector<Tracked> made;
    constexpr int symbols = 3;
    for (int i = 0; i < symbols; ++i) {
      const int least = random.among({-3, 0, 0, 1, 1, 2});
      const int most = least + random.among({1, 4, 30});
      made.push_back({{&pool, pool.symbol(least, most)}});
      for (std::int64_t& value : made.back().values) value = random.among({least, most, random.between(least, most)});
    }
    for (const int number : {-2, 1, 2, 3, random.between(0, 9)}) made.emplace_back(Tracked{number}).values.fill(number);
    const auto any = [&] { return made[random.between(0, static_cast<int>(made.size()) - 1)]; };
    for (int step = 0; step < 50; ++step) {
      const Tracked operands[] = {any(), any(), any()};
      const Tracked next = drawn_operation(random, operands[0], operands[1], operands[2]);
      if (std::max(std::abs(next.amount.least()), std::abs(next.amount.most())) < 20000) made.push_back(next);
    }

    ingot::detail::FormulaValues values(pool.formulas, &ingot::Formula::typical);
    int wrong = 0;
    for (int trial = 0; trial < trials; ++trial) {
      for (int i = 0; i < symbols; ++i) values[i] = made[i].values[trial];
      for (int i = 0; i < pool.formulas.size(); ++i) values.update(pool.formulas, i);
      for (const auto& [amount, expected] : made) {
        wrong += values(amount) == expected[trial] && amount.bounds().holds(expected[trial]) ? 0 : 1;
      }
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("the arithmetic of exported shapes cancels") {
  FormulaPool pool;
  const Amount batch(&pool, pool.symbol(1, 8));
  const Amount length(&pool, pool.symbol(1, 512));
  CHECK(batch * length * 384 / (batch * 12 * 32) == length);
  CHECK(length + batch - length == batch);
  CHECK((length + 2 - 3) / 1 + 1 == length);
  CHECK(length / 2 / 2 == length / 4);
  CHECK(ingot::detail::smaller(length, 512) == length);
  CHECK(length / 2 * 2 != length);
}

}  // namespace amount_test
