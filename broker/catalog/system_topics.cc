#include "broker/catalog/system_topics.h"

#include <algorithm>
#include <array>

#include "protocol/names.h"
#include "store/holding.h"

namespace ramjet::broker {
namespace {

namespace permission = protocol::permission;
constexpr std::int32_t read_write = permission::read | permission::write;
constexpr std::int32_t inheritable = read_write | permission::inherit;

constexpr auto internal_topics = std::to_array<std::string_view>({
    store::level_topic,
    store::half_topic,
    store::op_topic,
    "RMQ_SYS_ROCKSDB_TRANS_HALF_TOPIC",
    "RMQ_SYS_ROCKSDB_TRANS_OP_HALF_TOPIC",
    store::discarded_half_topic,
    "SELF_TEST_TOPIC",
    "OFFSET_MOVED_EVENT",
});

}  // namespace

std::vector<protocol::TopicConfig> system_topics(const Options& options) {
  std::vector<protocol::TopicConfig> topics;
  const auto add = [&](std::string_view name, std::int32_t queues, std::int32_t bits = read_write) {
    // A broker may be named after its host, dots and all.
    if (protocol::check_topic_name(name)) {
      topics.push_back({.name = std::string(name),
                        .read_queues = queues,
                        .write_queues = queues,
                        .permission = bits});
    }
  };
  if (options.auto_create_topics) {
    add(protocol::auto_create_topic, options.default_queues, inheritable);
  }
  add(options.cluster, 16, inheritable);
  add(options.name, 1, inheritable);
  add(options.cluster + "_REPLY_TOPIC", 1);
  add("BenchmarkTest", 1024);
  add("OFFSET_MOVED_EVENT", 1);
  add(store::half_topic, 1);
  add(store::op_topic, 1);
  add(store::level_topic, static_cast<std::int32_t>(options.store.delay_levels.size()));
  add("SELF_TEST_TOPIC", 1);
  add(store::discarded_half_topic, 1);
  if (options.trace_topic) add(protocol::trace_topic, 1);
  add(std::string(protocol::revive_topic_prefix) + options.cluster, 8);
  add("rmq_sys_SYNC_BROKER_MEMBER_" + options.name, 1, permission::inherit);
  add(store::timer_topic, 1);
  return topics;
}

std::vector<protocol::GroupConfig> system_groups() {
  return {
      {.name = "FILTERSRV_CONSUMER"}, {.name = "SELF_TEST_C_GROUP"}, {.name = "TOOLS_CONSUMER"}};
}

bool SystemTopics::has(std::string_view name) const {
  return is_internal_topic(name) || name == protocol::auto_create_topic ||
         std::ranges::find(topics_, name, &protocol::TopicConfig::name) != topics_.end();
}

bool is_internal_topic(std::string_view name) {
  return name.starts_with("rmq_sys_") || std::ranges::count(internal_topics, name) > 0;
}

bool is_system_group(std::string_view name) { return name.starts_with("CID_RMQ_SYS_"); }

}  // namespace ramjet::broker
