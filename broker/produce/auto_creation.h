#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/catalog/catalog.h"
#include "protocol/messages/send.h"
#include "runtime/gate.h"

namespace ramjet::broker {

/// Creates the unknown topics that one core's sends name. Await drain() at the end.
class AutoCreation {
 public:
  explicit AutoCreation(Catalog& catalog) : catalog_(catalog) {}

  /// The send's connection is not read meanwhile, so this fails after a second on a stalled disk.
  /// The creation then goes on.
  Task<Result<void>> create_topic_for(const protocol::SendRequest& send);

  /// The same, for a topic that the broker itself has chosen.
  Task<Result<void>> ensure(protocol::TopicConfig topic);

  Task<void> drain() { co_await creating_.drain(); }

 private:
  struct Creation {
    Instant deadline = now() + 1s;
    std::optional<Result<void>> outcome;
    Condition ended;
  };

  Task<void> create(protocol::TopicConfig topic);

  Catalog& catalog_;
  std::map<std::string, std::shared_ptr<Creation>> under_way_;
  Gate creating_;
};

Failure topic_is_internal(std::string_view name);

}  // namespace ramjet::broker
