#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "bench/load.h"
#include "runtime/descriptor.h"

namespace ramjet::bench {

/// This same program running as a broker, on a free loopback port and an empty store. The broker
/// and its store end with this object. Its calls block, so keep it off the cores.
class ScratchBroker {
 public:
  /// Returns once the broker is ready. Each of `settings` is a "key=value" for --set.
  static Result<std::unique_ptr<ScratchBroker>> start(const std::string& parent_directory,
                                                      const std::vector<std::string>& settings);
  ~ScratchBroker();

  const Target& target() const { return target_; }

 private:
  explicit ScratchBroker(std::string directory) : directory_(std::move(directory)) {}

  Result<void> spawn(std::vector<std::string> arguments);
  Result<void> wait_until_ready() const;
  std::string log_path() const { return directory_ + "/broker.log"; }

  std::string directory_;
  Target target_;
  /// Stays open, so that the rest of the banner has somewhere to go.
  Descriptor output_;
};

}  // namespace ramjet::bench
