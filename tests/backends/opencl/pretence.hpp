// Makes the test device pretend to be a lesser one, by standing in front of the driver's queries.
#pragma once

#include <string>

namespace testing {

/// While it lives, one query about a platform, a device, a kernel's work group or an event gets this answer.
class Pretence {
 public:
  template <class T>
  Pretence(unsigned query, const T& value) : query_(query) {
    answer(std::string(reinterpret_cast<const char*>(&value), sizeof(value)));
  }
  Pretence(const Pretence&) = delete;
  Pretence& operator=(const Pretence&) = delete;
  ~Pretence();

 private:
  void answer(const std::string& bytes) const;

  unsigned query_;
};

}  // namespace testing
