#include "cli/bench_flags.h"

#include "config/value.h"

namespace ramjet::cli {
namespace {

constexpr std::int64_t max_queues = 65'536;
constexpr std::int64_t max_batch = 65'536;
constexpr std::int64_t max_groups = 1000;

Flag encoding_flag(protocol::Encoding& target) {
  const config::Value value = config::choice(target, {"json", "binary"});
  return {"--encoding", "KIND", "Of request headers: " + value.accepts, value.text(), value.set};
}

}  // namespace

std::vector<Flag> with_workload_flags(std::vector<Flag> own, bench::Workload& workload,
                                      bool& json) {
  using bench::Workload;
  own.insert(
      own.end(),
      {size_flag("--size", "Of each message's body", workload.size, Workload::min_size, 8_MiB),
       number_flag("--batch", "Messages in each request", workload.batch, 1, max_batch),
       number_flag("--window", "Requests in flight on each connection", workload.window, 1,
                   Workload::max_window),
       number_flag("--queues", "Queues to use", workload.queues, 1, max_queues),
       number_flag("--consumers", "Connections that share the queues and read them",
                   workload.consumers, 0, Workload::max_connections),
       number_flag("--groups", "Groups that each have so many consumers", workload.groups, 1,
                   max_groups),
       encoding_flag(workload.encoding),
       duration_flag("--warmup", "How long to run before measuring", workload.warmup),
       duration_flag("--timeout", "How long to wait for a stalled broker", workload.timeout),
       switch_flag("--json", "Print the result as JSON", json)});
  return own;
}

}  // namespace ramjet::cli
