#include "broker/registration/name_server_link.h"

#include <algorithm>

#include "protocol/bodies/registration.h"
#include "protocol/client.h"
#include "protocol/messages/nameserver.h"
#include "protocol/record.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr Duration connect_timeout = 2s;
constexpr Duration call_timeout = 5s;
constexpr Duration unregister_timeout = 1s;
constexpr Duration first_retry_delay = 50ms;
constexpr Duration longest_retry_delay = 1s;

/// Far below a frame's limit, even with the longest names. A change waits for one such part.
constexpr std::size_t topics_per_request = 1'000;

std::optional<MasterAddress> master_in(const protocol::RegisterBrokerResponse& response) {
  const auto for_clients = Endpoint::parse(response.master_address);
  const auto for_replicas = Endpoint::parse(response.master_ha_address);
  if (!for_clients || !for_replicas) return std::nullopt;
  return MasterAddress{*for_clients, *for_replicas};
}

}  // namespace

Task<void> NameServerLink::run() {
  Duration retry_delay = first_retry_delay;
  while (!stopping_.requested()) {
    const auto told = co_await connect_and_tell();
    if (told || stopping_.requested()) continue;
    if (!std::exchange(is_down_, true)) {
      log::warn("not registered with name server {}, and will keep trying: {}", name_server_.text(),
                told.error().message);
      retry_delay = first_retry_delay;
    }
    changed_topics_.clear();
    settled_.notify_all();
    co_await stopping_.sleep_for(retry_delay);
    retry_delay = std::min(2 * retry_delay, longest_retry_delay);
  }
}

void NameServerLink::stop() {
  stopping_.request();
  has_work_.notify_all();
}

void NameServerLink::note_change(const std::string& topic) {
  changed_topics_.insert(topic);
  has_work_.notify_all();
}

void NameServerLink::note_change_to_all() {
  have_all_changed_ = true;
  has_work_.notify_all();
}

void NameServerLink::lead(std::int64_t epoch) {
  new_epoch_ = epoch;
  has_work_.notify_all();
}

void NameServerLink::ask_for_master(Instant time) {
  master_wanted_at_ = time;
  has_work_.notify_all();
}

Task<Result<void>> NameServerLink::connect_and_tell() {
  const auto client = co_await protocol::Client::connect(
      name_server_, connect_timeout, options_.security,
      {.idle_timeout = options_.register_interval + 2 * call_timeout});
  if (!client) co_return pass_on(client);
  (*client)->router().on_close([this](protocol::ConnectionId) { has_work_.notify_all(); });

  protocol::Connection& connection = (*client)->connection();
  auto told = co_await keep_telling(connection);
  if (told) {
    // Closing has the same effect, so a failure here does no harm.
    std::ignore = co_await connection.call(
        protocol::UnregisterBrokerRequest{options_.cluster, options_.name, advertised_.text(), id_},
        unregister_timeout);
  }
  co_await (*client)->close();
  co_return told;
}

/// Succeeds when it is time to stop.
Task<Result<void>> NameServerLink::keep_telling(protocol::Connection& connection) {
  auto told = co_await introduce(connection);
  Instant next_reminder = now() + options_.register_interval;
  while (told && !stopping_.requested()) {
    if (!connection.is_open())
      co_return fail(std::errc::connection_reset, "it closed the connection");
    if (new_epoch_ || have_all_changed_) {
      told = co_await introduce(connection);
    } else if (!changed_topics_.empty()) {
      told = co_await tell_changes(connection);
    } else if (master_wanted_at_ > answer_is_as_of_) {
      told = co_await tell(connection, {}, News::none);
    } else if (now() >= next_reminder) {
      // The version stays, so that a write permission that an operator has wiped stays wiped.
      told = co_await tell_all(connection, News::none);
      next_reminder = now() + options_.register_interval;
    } else {
      co_await has_work_.wait_until(next_reminder);
    }
  }
  co_return told;
}

/// The id changes only here, since a name server refuses a lone topic under an id that it does not
/// know.
Task<Result<void>> NameServerLink::introduce(protocol::Connection& connection) {
  if (const auto epoch = std::exchange(new_epoch_, std::nullopt)) {
    id_ = protocol::master_id;
    version_.state_version = *epoch;
  }
  is_registered_ = false;
  have_all_changed_ = false;
  changed_topics_.clear();
  if (auto told = co_await tell_all(connection, News::some); !told) co_return told;
  is_registered_ = true;
  is_down_ = false;
  settled_.notify_all();
  log::info("registered with name server {} as {}, with id {}", name_server_.text(),
            advertised_.text(), id_);
  co_return {};
}

/// Each part is read when its turn comes, so none undoes a change that was told before it.
Task<Result<void>> NameServerLink::tell_all(protocol::Connection& connection, News news) {
  const auto& entries = tables_.topics.entries;
  for (auto next = entries.begin();
       next != entries.end() && !stopping_.requested() && !new_epoch_;) {
    Topics part;
    for (; next != entries.end() && part.size() < topics_per_request; ++next) {
      part.push_back(next->second);
    }
    const std::string last_name = part.back()->name;
    auto told = co_await tell(connection, std::move(part), news);
    if (told) told = co_await tell_changes(connection);
    if (!told) co_return told;
    next = entries.upper_bound(last_name);
  }
  co_return {};
}

/// A deleted topic leaves a name server only at an administrator's request.
Task<Result<void>> NameServerLink::tell_changes(protocol::Connection& connection) {
  Topics part;
  while (!changed_topics_.empty() && part.size() < topics_per_request) {
    const auto name = changed_topics_.extract(changed_topics_.begin());
    const auto found = tables_.topics.entries.find(name.value());
    if (found != tables_.topics.entries.end()) part.push_back(found->second);
  }
  Result<void> told;
  is_telling_changes_ = true;
  if (!part.empty()) told = co_await tell(connection, std::move(part), News::some);
  is_telling_changes_ = false;
  if (told) settled_.notify_all();
  co_return told;
}

Task<Result<void>> NameServerLink::tell(protocol::Connection& connection, Topics topics,
                                        News news) {
  if (news == News::some) version_.counter += 1;
  protocol::RegisterBrokerRequest request{
      .cluster = options_.cluster,
      .broker_name = options_.name,
      .broker_address = advertised_.text(),
      .broker_id = id_,
      .ha_address = Endpoint{advertised_.host, options_.replication_port()}.text(),
      .enable_acting_master = false,
      .body = co_await run_blocking([&] { return encode(topics); })};
  request.body_crc = static_cast<std::int32_t>(protocol::masked_crc(request.body));
  const Instant asked = now();
  const auto response = co_await connection.call(std::move(request), call_timeout);
  if (!response) co_return pass_on(response);
  master_ = master_in(*response);
  answer_is_as_of_ = asked;
  settled_.notify_all();
  co_return {};
}

std::string NameServerLink::encode(const Topics& topics) const {
  const std::int32_t withheld = (options_.readable ? 0 : protocol::permission::read) |
                                (options_.writable ? 0 : protocol::permission::write);
  protocol::TopicTable table{.version = version_};
  for (const Entry<protocol::TopicConfig>& topic : topics) {
    table.topics.push_back(*topic);
    table.topics.back().permission &= ~withheld;
  }
  return protocol::encode_registration(table, /*compressed=*/false);
}

}  // namespace ramjet::broker
