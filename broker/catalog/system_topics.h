#pragma once

#include <string_view>
#include <vector>

#include "broker/options.h"
#include "protocol/bodies/catalog.h"

namespace ramjet::broker {

/// The topics and groups that clients and tools expect of every broker.
std::vector<protocol::TopicConfig> system_topics(const Options& options);
std::vector<protocol::GroupConfig> system_groups();

/// The names that are kept from administrators.
class SystemTopics {
 public:
  explicit SystemTopics(const Options& options) : topics_(system_topics(options)) {}

  bool has(std::string_view name) const;

 private:
  std::vector<protocol::TopicConfig> topics_;
};

/// Whether a name is kept from producers too.
bool is_internal_topic(std::string_view name);

/// Such a group is created on first use even where others are not.
bool is_system_group(std::string_view name);

}  // namespace ramjet::broker
