// An executor that cuts every kernel as finely as it can be, without threads.
#pragma once

#include "ingot/backend/executor.hpp"

namespace testing {

/// Runs the tasks backwards on the calling thread.
class ManyWorkers : public ingot::Executor {
 public:
  int workers() const override { return 13; }
  void run(int tasks, Task task, const void* context) override {
    for (int i = tasks - 1; i >= 0; --i) task(context, i, i % workers());
  }
};

}  // namespace testing
