// Shows on a terminal what the program is doing, once that has taken a second.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace cli {

/// One line on the standard error, such as "Timing: 12 s, 3 of 5 runs", which goes with this object. There is one at a
/// time.
class Progress {
 public:
  explicit Progress(const char* activity, const char* unit = "", int total = 0)
      : activity_(activity), unit_(unit), total_(total) {
    count(0);
    if (isatty(STDERR_FILENO) != 0) clock_ = std::jthread([this](const std::stop_token& stop) { show_until(stop); });
  }

  /// Sets how many units are done.
  static void count(int units) { done().store(units, std::memory_order_relaxed); }

 private:
  static std::atomic<int>& done() {
    static std::atomic<int> units;
    return units;
  }

  std::string line(int seconds) const {
    std::string text = activity_ + ": " + std::to_string(seconds) + " s";
    if (const int units = done(); units > 0)
      text += ", " + std::to_string(units) + (total_ > 0 ? " of " + std::to_string(total_) : "") + " " + unit_;
    return text;
  }

  void show_until(const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    std::string shown;
    for (int seconds = 1; !alarm.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); });)
      std::cerr << '\r' + (shown = line(seconds++));
    if (!shown.empty()) std::cerr << '\r' + std::string(shown.size(), ' ') + '\r';
  }

  std::string activity_;
  std::string unit_;
  int total_;
  std::jthread clock_;
};

}  // namespace cli
