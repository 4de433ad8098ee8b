#include "bench/scaling/meters.h"

#include <absl/strings/str_split.h>

#include "bench/cpu_times.h"
#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/messages/runtime_info.h"
#include "protocol/text.h"
#include "runtime/runtime.h"
#include "runtime/thread_names.h"

namespace ramjet::bench {
namespace {

Task<Result<Meters>> ask_for_times(Endpoint broker, Duration timeout) {
  using namespace protocol;
  const auto client = co_await Client::connect(std::move(broker), timeout, {});
  if (!client) co_return pass_on(client);
  const auto info = co_await (*client)->connection().call(GetRuntimeInfoRequest{}, timeout);
  co_await (*client)->close();

  auto values = info.and_then([](const auto& answer) { return parse_key_values(answer.body); });
  if (!values) co_return pass_on(values, "cannot read the broker's runtime information");
  const auto time = [&](std::string_view key) {
    // The broker is this same program.
    return parse_integer<std::int64_t>(values->table[std::string(key)]).value() * 1us;
  };
  std::vector<Duration> cores;
  for (const auto busy : absl::StrSplit(values->table[std::string(core_busy_micros_key)], ',')) {
    cores.push_back(std::stoll(std::string(busy)) * 1us);
  }
  co_return Meters{.cores = std::move(cores),
                   .writer = time(writer_own_micros_key),
                   .writes = time(writer_busy_micros_key) - time(writer_own_micros_key),
                   .syncs = time(sync_micros_key)};
}

}  // namespace

Meters Meters::since(const Meters& earlier) const {
  Meters used{process - earlier.process,     spinning - earlier.spinning, cores,
              key_index - earlier.key_index, writer - earlier.writer,     writes - earlier.writes,
              syncs - earlier.syncs};
  for (std::size_t core = 0; core < cores.size(); ++core)
    used.cores[core] -= earlier.cores.at(core);
  return used;
}

Result<Meters> read_meters(const ScratchBroker& broker, Duration timeout) {
  const auto runtime = Runtime::create({.cores = 1, .pin = false});
  if (!runtime) return pass_on(runtime);
  auto meters = (*runtime)->run(ask_for_times(broker.address(), timeout));
  if (!meters) return meters;
  const auto process = cpu_time_of(broker.process());
  if (!process) return pass_on(process);
  meters->process = *process;
  for (const auto& [name, time] : thread_times_of(broker.process())) {
    if (name.starts_with(core_thread_prefix)) meters->spinning += time;
    if (name == background_thread_name) meters->key_index = time;
  }
  for (const Duration busy : meters->cores) meters->spinning -= busy;
  return meters;
}

}  // namespace ramjet::bench
