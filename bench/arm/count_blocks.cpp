// A qemu-user plugin that counts how often a program's first thread goes from each block of code to each other one.
//
//   qemu-aarch64 -plugin count_blocks.so,out=FILE[,marker=SYSTEM_CALL_NUMBER][,enough=INSTRUCTIONS] PROGRAM
//
// The marker cuts the execution into intervals. The program is ended, with status 0, after one between two markers
// that is longer than `enough`. FILE gets these lines, which counts.py reads:
//
//   block ID HOST_ADDRESS INSTRUCTION...   once, before the first edge that names it; all but ID in hexadecimal
//   edge FROM TO COUNT
//   end INSTRUCTIONS                       of an interval, with what all other threads executed in it
//   map LINE_OF_PROC_SELF_MAPS             at exit, to find the file that a block came from

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <mutex>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Debian ships no qemu-plugin.h. This is the part of version 1 of the interface, that of qemu 7 and 8, which we use.
extern "C" {
using PluginId = std::uint64_t;
struct QemuBlock;
struct QemuInstruction;

std::size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, std::size_t index);
const void* qemu_plugin_insn_data(const QemuInstruction*);
std::size_t qemu_plugin_insn_size(const QemuInstruction*);
void* qemu_plugin_insn_haddr(const QemuInstruction*);
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*)(PluginId, QemuBlock*));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock*, void (*)(unsigned thread, void*), int flags, void*);
void qemu_plugin_register_vcpu_syscall_ret_cb(PluginId, void (*)(PluginId, unsigned thread, std::int64_t number,
                                                                 std::int64_t result));
void qemu_plugin_register_atexit_cb(PluginId, void (*)(PluginId, void*), void*);
}

namespace count_blocks {
namespace {

struct Block;

struct Edge {
  Block* to = nullptr;
  std::uint64_t count = 0;
};

struct Block {
  std::vector<Edge> edges;
  std::string_view code;
  std::size_t id = 0;
  std::size_t instructions = 0;
  bool is_written = false;
};

struct Counter {
  std::ofstream out;
  std::int64_t marker = -1;
  std::uint64_t enough = std::numeric_limits<std::uint64_t>::max();
  bool has_seen_marker = false;
  std::mutex translating;               // Any thread may translate.
  std::map<std::string, Block> blocks;  // By address and instructions, since qemu may translate a block again.
  std::vector<Block*> with_edges;       // In this interval.
  Block* previous = nullptr;
  std::atomic<std::uint64_t> on_other_threads = 0;
};

Counter counter;

void count_edge(unsigned thread, void* data) {
  auto* const to = static_cast<Block*>(data);
  if (thread != 0) {
    counter.on_other_threads += to->instructions;
    return;
  }
  Block* const from = std::exchange(counter.previous, to);
  if (from == nullptr) return;
  for (Edge& edge : from->edges) {
    if (edge.to == to) {
      ++edge.count;
      return;
    }
  }
  if (from->edges.empty()) counter.with_edges.push_back(from);
  from->edges.push_back({.to = to, .count = 1});
}

std::string code_of(const QemuBlock* block) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::ostringstream address;
  address << qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0));
  std::string code = address.str();
  for (std::size_t index = 0; index < qemu_plugin_tb_n_insns(block); ++index) {
    const QemuInstruction* instruction = qemu_plugin_tb_get_insn(block, index);
    const auto* bytes = static_cast<const unsigned char*>(qemu_plugin_insn_data(instruction));
    code += ' ';
    for (const unsigned byte : std::span(bytes, qemu_plugin_insn_size(instruction))) {
      code += {digits[byte / 16], digits[byte % 16]};
    }
  }
  return code;
}

void watch_block(PluginId /*plugin*/, QemuBlock* translated) {
  const std::scoped_lock lock(counter.translating);
  const auto [entry, is_new] = counter.blocks.try_emplace(code_of(translated));
  auto& [code, block] = *entry;
  if (is_new) {
    block = {
        .edges = {}, .code = code, .id = counter.blocks.size(), .instructions = qemu_plugin_tb_n_insns(translated)};
  }
  constexpr int reads_no_registers = 0;
  qemu_plugin_register_vcpu_tb_exec_cb(translated, count_edge, reads_no_registers, &block);
}

void write_once(Block& block) {
  if (!std::exchange(block.is_written, true)) counter.out << "block " << block.id << ' ' << block.code << '\n';
}

/// Returns its instructions.
std::uint64_t end_interval() {
  std::uint64_t instructions = 0;
  for (Block* from : std::exchange(counter.with_edges, {})) {
    write_once(*from);
    for (const Edge& edge : std::exchange(from->edges, {})) {
      write_once(*edge.to);
      instructions += edge.count * from->instructions;
      counter.out << "edge " << from->id << ' ' << edge.to->id << ' ' << edge.count << '\n';
    }
  }
  counter.out << "end " << counter.on_other_threads.exchange(0) << '\n';
  counter.out.flush();  // Or a child of the program would write the buffer again.
  return instructions;
}

void finish(PluginId /*plugin*/, void* /*data*/) {
  end_interval();
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) counter.out << "map " << line << '\n';
  counter.out.close();
}

void after_system_call(PluginId plugin, unsigned thread, std::int64_t number, std::int64_t /*result*/) {
  if (thread != 0 || number != counter.marker) return;
  const std::uint64_t instructions = end_interval();
  if (std::exchange(counter.has_seen_marker, true) && instructions > counter.enough) {
    finish(plugin, nullptr);
    std::_Exit(0);
  }
}

int install(PluginId plugin, std::span<char*> options) {
  for (const std::string_view option : options) {
    const std::string value(option.substr(option.find('=') + 1));
    if (option.starts_with("out=")) counter.out.open(value);
    if (option.starts_with("marker=")) counter.marker = std::stoll(value);
    if (option.starts_with("enough=")) counter.enough = std::stoull(value);
  }
  if (!counter.out.is_open()) {
    std::cerr << "count_blocks needs out=FILE, with a file that it can write\n";
    return 1;
  }
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch_block);
  qemu_plugin_register_vcpu_syscall_ret_cb(plugin, after_system_call);
  qemu_plugin_register_atexit_cb(plugin, finish, nullptr);
  return 0;
}

}  // namespace
}  // namespace count_blocks

extern "C" {
extern const int qemu_plugin_version = 1;

int qemu_plugin_install(PluginId plugin, const void* /*info*/, int count, char** options) {
  return count_blocks::install(plugin, {options, static_cast<std::size_t>(count)});
}
}
