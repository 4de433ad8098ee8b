#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/descriptor.h"
#include "runtime/result.h"

namespace ramjet::bench {

/// A process that is killed when this object ends, or its parent does. Its calls block.
class Child {
 public:
  struct Launch {
    const char* program = "/proc/self/exe";
    /// From the program's name on.
    std::vector<std::string> arguments;
    std::vector<unsigned> cpus;
    int errors = STDERR_FILENO;
  };

  static Result<std::unique_ptr<Child>> start(Launch launch);
  ~Child();

  pid_t id() const { return id_; }

  /// Yields its output, once that holds `sought`, or has ended, or after an interrupt.
  std::string read_until(std::string_view sought) const;

 private:
  Child(pid_t id, Descriptor output) : id_(id), output_(std::move(output)) {}

  pid_t id_;
  Descriptor output_;
};

}  // namespace ramjet::bench
