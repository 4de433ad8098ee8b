#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/scaling/child.h"
#include "runtime/endpoint.h"

namespace ramjet::bench {

/// This same program running as a broker, on a free port and an empty store. The broker and its
/// store end with this object. Its calls block, so keep it off the cores.
class ScratchBroker {
 public:
  struct Options {
    std::string parent_directory;
    std::string host;
    /// Each a "key=value" for --set.
    std::vector<std::string> settings;
    std::vector<unsigned> cpus;
    bool discards_log = false;
  };

  /// Returns once the broker is ready.
  static Result<std::unique_ptr<ScratchBroker>> start(const Options& options);
  ~ScratchBroker();

  const Endpoint& address() const { return address_; }
  pid_t process() const { return child_->id(); }

 private:
  ScratchBroker(std::string directory, Endpoint address)
      : directory_(std::move(directory)), address_(std::move(address)) {}

  Result<void> launch(const Options& options);

  std::string directory_;
  Endpoint address_;
  std::unique_ptr<Child> child_;
};

}  // namespace ramjet::bench
