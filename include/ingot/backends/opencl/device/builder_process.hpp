// A child process that builds programs, and the channel to it.
#pragma once

#if !defined(_WIN32)
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#endif
#if defined(__APPLE__)
#include <crt_externs.h>
#endif

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include "ingot/tensor/error.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

#if defined(_WIN32)

// No builder starts on Windows, so the caller builds every program.
struct Channel {
  int socket = -1;

  void send(std::string_view /*message*/) const {}
  std::optional<std::string> receive() const { return std::nullopt; }
};

struct BuilderProcess {
  explicit BuilderProcess(const std::vector<std::string>& /*command*/) {}
  void hang_up() const {}

  Channel channel;
  std::thread thread;
  bool is_ready = false;
};

#else

inline char** process_environment() {
#if defined(__APPLE__)
  return *_NSGetEnviron();
#else
  return environ;
#endif
}

/// Messages over a socket, each a length and that many bytes. Once the other end has gone, none arrives.
struct Channel {
  int socket = -1;

  void send(std::string_view message) const {
    const auto length = static_cast<std::uint32_t>(message.size());
    const std::string bytes = std::string(reinterpret_cast<const char*>(&length), sizeof(length)).append(message);
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = ::send(socket, bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) return;
      if (count > 0) done += count;
    }
  }

  std::optional<std::string> receive() const {
    std::uint32_t length = 0;
    if (!fill({reinterpret_cast<char*>(&length), sizeof(length)}) || length > 1U << 28) return std::nullopt;
    std::string message(length, '\0');
    if (!fill(message)) return std::nullopt;
    return message;
  }

 private:
  bool fill(std::span<char> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = recv(socket, bytes.data(), bytes.size(), 0);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      if (count > 0) bytes = bytes.subspan(count);
    }
    return true;
  }
};

/// A child process whose standard input is a channel. It ends with this object.
class BuilderProcess {
 public:
  /// Fails if there is no such program. If the system is only short of resources, the channel is closed.
  explicit BuilderProcess(std::vector<std::string> command) {
    int ends[2] = {};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return;
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    for (const int output : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
    const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), process_environment());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) {
      channel.socket = ends[0];
      return;
    }
    close(ends[0]);
    if (error == ENOENT || error == EACCES) {
      fail("could not start the builder " + command[0] + ": " + std::generic_category().message(error));
    }
  }
  BuilderProcess(const BuilderProcess&) = delete;
  BuilderProcess& operator=(const BuilderProcess&) = delete;
  ~BuilderProcess() {
    if (channel.socket < 0) return;
    hang_up();
    if (thread.joinable()) thread.join();
    close(channel.socket);
    if (waitpid(id_, nullptr, WNOHANG) != 0) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  void hang_up() const { shutdown(channel.socket, SHUT_RDWR); }

  Channel channel;
  std::thread thread;  // The one that talks to it.
  std::atomic<bool> is_ready = false;

 private:
  pid_t id_ = 0;
};

#endif

}  // namespace ingot::inline INGOT_ABI::detail::opencl
