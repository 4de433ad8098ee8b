#pragma once

#include <string>

#include "config/keys.h"
#include "config/tunings.h"
#include "protocol/bodies/catalog.h"
#include "protocol/tunable.h"
#include "runtime/semaphore.h"

namespace ramjet::config {

/// Shows and changes the settings of one running server, under our names and RocketMQ's.
class Tuner final : public protocol::Tunable {
 public:
  /// `settings` are the ones that the server goes by, with the tunings applied.
  Tuner(Settings& settings, Role server, Tunings tunings)
      : settings_(settings), server_(server), tunings_(std::move(tunings)) {}

  /// Await it once the server has started, and so has its files to itself. It logs what differs
  /// from the configuration, and forgets what that has overtaken.
  Task<void> start();

  protocol::ConfigResponse describe() const override;
  Task<Result<void>> change(std::string properties) override;

 private:
  /// By key: the new text.
  using Changes = std::map<std::string_view, std::string>;

  Result<Changes> plan(const std::string& properties) const;
  Task<Result<void>> save();

  Settings& settings_;
  const Role server_;
  Tunings tunings_;
  protocol::DataVersion version_{.timestamp_ms = wall_time_ms()};
  Semaphore saving_{1};
};

}  // namespace ramjet::config
