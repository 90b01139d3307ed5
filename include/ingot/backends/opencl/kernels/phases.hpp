// The OpenCL C that lets several small kernels run as the phases of one launch.
#pragma once

#include <string_view>

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

INGOT_HIDDEN inline constexpr std::string_view phase_terms_source = R"cl(
// A kernel that can be a phase is written in these terms. With MERGED it is one, and else a launch of its own.
// PHASE_PARAMETER     ends its parameters
// OWN_GROUP           stands for the number of its work group
// BEGIN_PHASE         gives it `shared`, which points to its local memory, a `Shared`
// AWAIT_PHASE_BEFORE  must come in every work item before it reads what a kernel wrote, or writes anything
#if MERGED
#define PHASE_PARAMETER , const Phase phase
#define OWN_GROUP phase.group
#define BEGIN_PHASE local Shared* const shared = (local Shared*)phase.memory
#define AWAIT_PHASE_BEFORE await_phase_before(phase)
#else
#define PHASE_PARAMETER
#define OWN_GROUP get_group_id(0)
#define BEGIN_PHASE           \
  local Shared shared_memory; \
  local Shared* const shared = &shared_memory
#define AWAIT_PHASE_BEFORE
#endif

// The work items of a group ask for some bytes ahead of their use, a cache line each.
INLINE void prefetch_bytes(global const void* first, int bytes) {
#if INLINE_PTX
  for (int at = get_local_id(0) * 128; at < bytes; at += ITEMS * 128) {
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"((global const uchar*)first + at));
  }
#endif
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view phase_order_source = R"cl(
// The work groups of a merged launch are those of its phases, in order. Each waits until all groups of the phase before
// have counted themselves done, and can fetch its weights meanwhile. Those started earlier, which is why nothing can
// deadlock, however few groups the device holds at once. OpenCL 1.2 does not promise that a group sees another's
// writes. NVIDIA's PTX and the caches of a CPU do.

// The groups that have started, and then each phase's that are done. Each count has a cache line to itself.
#define COUNTER(index) (counters + 32 * (index))

typedef struct {
  uint group;
  local void* memory;
  global int* done_before;
  int groups_before;
} Phase;

#if INLINE_PTX
// NVIDIA starts groups in the order of their numbers, as CUB's scans assume too.
static int place_in_order(global int* started, local int* ticket) { return get_group_id(0); }
static int read_count(global int* counter) {
  int count;
  __asm__ volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}
static void count_done(global int* counter) {
  __asm__ volatile("red.release.gpu.global.add.s32 [%0], 1;" ::"l"(counter) : "memory");
}
#else
static int place_in_order(global int* started, local int* ticket) {
  if (get_local_id(0) == 0) *ticket = atomic_inc(started);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *ticket;
}
static int read_count(global int* counter) { return atomic_add(counter, 0); }
static void count_done(global int* counter) { atomic_inc(counter); }
#endif

static inline __attribute__((always_inline)) void await_phase_before(Phase phase) {
  if (phase.groups_before == 0) return;
  if (get_local_id(0) == 0) {
    while (read_count(phase.done_before) < phase.groups_before) continue;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}
)cl";

INGOT_HIDDEN inline constexpr std::string_view merged_launch_source = R"cl(
// PHASES               their number
// FOR_EACH_PHASE(DO)   DO(index, the groups of the one before, its own groups, its call)
// CONSTANTS_OF_PHASES  a parameter for each one that has constants
// TENSORS              the other tensors of all. Each buffer among the arguments adds to the cost of a launch, so those
//                      that they lie in are given once, and `tensors` has the buffer and the offset of each.
typedef struct {
  uint at[TENSORS][2];
} Tensors;

#define PICK(i) (i < 4 ? (i < 2 ? (i < 1 ? b0 : b1) : i < 3 ? b2 : b3) : i < 6 ? (i < 5 ? b4 : b5) : i < 7 ? b6 : b7)
#define TENSOR_AT(index) PICK(tensors.at[index][0]), tensors.at[index][1]
#define KERNEL kernel __attribute__((reqd_work_group_size(MERGED_ITEMS, 1, 1))) void
#define MEMBER(index, before, groups, call) Shared_##index phase##index;
#define RUN(index, before, groups, call)                          \
  if (place >= 0 && place < groups) {                             \
    const Phase phase = {place, &memory, COUNTER(index), before}; \
    call;                                                         \
    own = index;                                                  \
  }                                                               \
  place -= groups;

KERNEL merged(global int* counters, const Tensors tensors, global void* b0, global void* b1, global void* b2,
              global void* b3, global void* b4, global void* b5, global void* b6, global void* b7 CONSTANTS_OF_PHASES) {
  local union { FOR_EACH_PHASE(MEMBER) } memory;
  local int ticket;
  int place = place_in_order(COUNTER(0), &ticket), own = 0;
  FOR_EACH_PHASE(RUN)
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  if (own < PHASES - 1) {
    count_done(COUNTER(own + 1));
  } else if (atomic_inc(COUNTER(PHASES)) == LAST_GROUPS - 1) {
    for (int i = 0; i <= PHASES; ++i) *COUNTER(i) = 0;  // For the next launch.
  }
}
)cl";

}  // namespace ingot::inline INGOT_ABI::detail::opencl
