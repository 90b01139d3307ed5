// Removes unfinished files and folders when a signal, such as that of Ctrl-C, ends the process.
#pragma once

#include <atomic>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <list>
#include <system_error>

#include "ingot/tensor/abi.hpp"

#if defined(__unix__) || defined(__APPLE__)
#include <unistd.h>
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

#if defined(__unix__) || defined(__APPLE__)
INGOT_HIDDEN inline constexpr int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGXCPU};

inline sigset_t ending_signal_set() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : ending_signals) sigaddset(&set, signal);
  return set;
}

/// While one exists, the handler of `discard_drafts_on_signals` waits: on this thread its signals are blocked, and on
/// any other it spins on the lock. They must not nest.
class Uninterrupted {
 public:
  Uninterrupted() {
    const sigset_t blocked = ending_signal_set();
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
    lock();
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() {
    locked().clear(std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  /// A signal handler may not use a mutex.
  static void lock() {
    constexpr timespec pause{0, 100'000};
    while (locked().test_and_set(std::memory_order_acquire)) nanosleep(&pause, nullptr);
  }

 private:
  static std::atomic_flag& locked() {
    static constinit std::atomic_flag flag;
    return flag;
  }

  sigset_t before_ = {};
};
#else
struct [[maybe_unused]] Uninterrupted {};
#endif

/// Files and folders that are removed, the latest first, unless they are kept. The caller holds an `Uninterrupted`
/// while it adds and creates one.
class Drafts {
 public:
  Drafts() {
    const Uninterrupted section;
    next_ = first();
    first() = this;
  }
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts() {
    const Uninterrupted section;
    remove();
    Drafts** link = &first();
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  void add(const std::filesystem::path& path) { paths_.push_front(path); }
  void keep() { paths_.clear(); }

  /// Those of the whole process. It is safe in a signal handler that holds the lock.
  static void remove_all() {
    for (const Drafts* drafts = first(); drafts != nullptr; drafts = drafts->next_) drafts->remove();
  }

 private:
  static Drafts*& first() {
    static constinit Drafts* head = nullptr;
    return head;
  }

  /// A folder stays if something else has been put in it.
  void remove() const {
    for (const std::filesystem::path& path : paths_) {
#if defined(__unix__) || defined(__APPLE__)
      if (unlink(path.c_str()) != 0) rmdir(path.c_str());
#else
      std::error_code ignored;
      std::filesystem::remove(path, ignored);
#endif
    }
  }

  std::list<std::filesystem::path> paths_;
  Drafts* next_ = nullptr;
};

}  // namespace detail

/// From now on, a signal that ends the process first removes the drafts and new folders of every `save_...` under way.
/// Signals that are ignored, or that have a handler, stay so.
inline void discard_drafts_on_signals() {
#if defined(__unix__) || defined(__APPLE__)
  struct sigaction action = {};
  action.sa_mask = detail::ending_signal_set();
  action.sa_handler = [](int signal) {
    detail::Uninterrupted::lock();  // For good, so that no other thread starts a draft.
    detail::Drafts::remove_all();
    for (const int each : detail::ending_signals) std::signal(each, SIG_DFL);
    std::raise(signal);  // It is delivered when the handler returns.
  };
  for (const int signal : detail::ending_signals) {
    struct sigaction before = {};
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
#endif
}

}  // namespace ingot::inline INGOT_ABI
