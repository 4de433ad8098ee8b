#pragma once

#include <optional>
#include <utility>

#include "broker/catalog/tables.h"
#include "broker/role/copyable.h"

namespace ramjet::broker {

/// Fetches a master's topics and groups when a replica may lack some. Ramjet's log tells of every
/// change, so that is once for each connection. RocketMQ is asked whether its versions have moved.
class MasterTables {
 public:
  struct Copy {
    Tables tables;
    /// It has all of the journal's changes before this one. RocketMQ's has no place there.
    std::optional<store::QueueOffset> place;
    std::pair<protocol::DataVersion, protocol::DataVersion> versions;
  };

  Task<Result<void>> fetch(const Source& master, bool in_any_case);

  /// Yields nothing if there is no news.
  std::optional<Copy> take() { return std::exchange(fetched_, std::nullopt); }
  void note_adopted(const Copy& copy) { adopted_ = copy.versions; }

 private:
  Task<Result<bool>> has_news(const Source& master);

  std::optional<Copy> fetched_;
  std::optional<decltype(Copy::versions)> adopted_;
};

}  // namespace ramjet::broker
