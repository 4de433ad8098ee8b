#include "broker/replication/master.h"

#include <algorithm>
#include <array>

#include "broker/replication/classic_link.h"
#include "protocol/codes.h"

namespace ramjet::broker {
namespace {

using store::LogOffset;

/// RocketMQ's slave cannot take 4 MiB.
constexpr std::size_t frame_bytes = 512_KiB;
/// A sync master does not wait for a slave that is further behind.
constexpr LogOffset longest_lag = 256_MiB;
/// How long a stop waits for the slaves to get the last records.
constexpr Duration parting_wait = 2s;

}  // namespace

void Master::Slave::end(Result<void> cause) {
  if (link) link = std::move(cause);
  socket.shut_down();
}

Task<Result<void>> Master::start() {
  if (options_.waits_for_replicas()) running_.spawn(keep_deadlines());
  co_return {};
}

Task<void> Master::stop() {
  const auto is_behind = [this](const Slave& slave) {
    return slave.is_following && slave.reported < log_.end();
  };
  const Instant deadline = now() + parting_wait;
  while (std::ranges::any_of(slaves_, is_behind) && co_await heard_.wait_until(deadline)) {
  }
  is_stopping_ = true;
  for (Slave& slave : slaves_) slave.socket.shut_down();
  log_.progress().notify_all();
  co_await running_.drain();
}

Task<void> Master::serve(Socket socket) {
  if (is_stopping_) co_return;
  const auto slave = slaves_.emplace(slaves_.end(), std::move(socket));
  slave->end(co_await hear(*slave));
  const bool was_following = std::exchange(slave->is_following, false);
  log_.progress().notify_all();
  heard_.notify_all();
  co_await slave->shipping.drain();

  // A health check connects and closes.
  const Error& cause = slave->link.error();
  if (!is_stopping_ && (was_following || cause.code != std::errc::connection_reset)) {
    warnings_.warn("{} the slave at {}: {}", was_following ? "lost" : "refused", slave->address,
                   cause.message);
  }
  slaves_.erase(slave);
}

/// Ends only in failure.
Task<Result<void>> Master::hear(Slave& slave) {
  std::array<char, 32 * classic::report_bytes> input{};
  for (std::size_t held = 0;;) {
    const auto more = co_await classic::receive(slave.socket, std::span(input).subspan(held));
    if (!more) co_return pass_on(more);
    std::string_view unread(input.data(), held + more->size());
    for (; unread.size() >= classic::report_bytes; unread.remove_prefix(classic::report_bytes)) {
      const auto report = load_big_endian<LogOffset>(unread.data());
      auto noted = slave.is_following ? note(slave, report) : begin(slave, report);
      if (!noted) co_return noted;
    }
    held = unread.size();
    std::memmove(input.data(), unread.data(), held);
    confirm();
    heard_.notify_all();
  }
}

/// An empty slave reports 0. RocketMQ would send it only the last segment.
Result<void> Master::begin(Slave& slave, LogOffset report) {
  const LogOffset start = report == 0 ? log_.start() : report;
  if (start < 0) {
    return fail(std::errc::protocol_error,
                "it does not speak RocketMQ's replication protocol; has it another "
                "replication.role?");
  }
  if (start < log_.start() || start > log_.end()) {
    return fail(std::errc::result_out_of_range,
                "it asks for offset {}, and the log here goes from {} to {}: {}. Stop it, move its "
                "store aside and start it again",
                start, log_.start(), log_.end(),
                start < log_.start() ? "what it lacks has expired" : "its log has diverged");
  }
  // Slaves have no names, so one that has come back must not count beside its own old link.
  for (Slave& other : slaves_) other.acknowledged = 0;
  slave.start = slave.sent = start;
  slave.reported = report;
  slave.is_following = true;
  log::info("the slave at {} follows from offset {}", slave.address, start);
  slave.shipping.spawn(ship(&slave));
  return {};
}

Result<void> Master::note(Slave& slave, LogOffset report) {
  if (report < slave.reported || report > slave.sent) {
    return fail(std::errc::protocol_error,
                "it reports offset {} after {}, and has been sent the log up to {}", report,
                slave.reported, slave.sent);
  }
  slave.reported = report;
  if (report > slave.start) slave.acknowledged = report;
  return {};
}

Task<void> Master::ship(Slave* slave) {
  Instant next_heartbeat = now();
  while (slave->link) {
    if (slave->sent == log_.end() && now() < next_heartbeat) {
      co_await log_.progress().wait_until(next_heartbeat);
      continue;
    }
    const LogOffset offset = slave->sent;
    const auto bytes = offset < log_.end() ? co_await log_.read(offset, frame_bytes) : Buffer();
    if (!bytes) co_return slave->end(pass_on(bytes));
    // The report may come before the send is seen to end.
    slave->sent += std::ssize(*bytes);
    auto sent = co_await classic::send_frame(slave->socket, offset, bytes->view());
    if (!sent) co_return slave->end(std::move(sent));
    next_heartbeat = now() + classic::heartbeat_interval;
  }
}

bool Master::has_enough_slaves() const {
  const auto is_near = [this](const Slave& slave) {
    return slave.is_following && log_.end() - std::max(slave.start, slave.reported) < longest_lag;
  };
  return std::cmp_greater_equal(std::ranges::count_if(slaves_, is_near), slaves_needed());
}

void Master::confirm() {
  if (!options_.waits_for_replicas() || slaves_.size() < slaves_needed()) return;
  acknowledgements_.clear();
  for (const Slave& slave : slaves_) acknowledgements_.push_back(slave.acknowledged);
  std::ranges::sort(acknowledgements_, std::greater());
  log_.confirm(acknowledgements_[slaves_needed() - 1]);
}

Task<void> Master::keep_deadlines() {
  while (!is_stopping_) {
    const auto wait = log_.longest_wait();
    if (!wait) {
      co_await log_.progress().wait();
    } else if (!has_enough_slaves()) {
      log_.excuse(log_.end(), store::Shortfall::no_replica);
    } else if (const Instant deadline = wait->since + options_.timeout; now() < deadline) {
      co_await log_.progress().wait_until(deadline);
    } else {
      warnings_.warn("no slave has acknowledged offset {} within replication.timeout", wait->end);
      log_.excuse(wait->end, store::Shortfall::timeout);
    }
  }
}

void Master::describe(protocol::ReplicationStatus& status) const {
  for (const Slave& slave : slaves_) {
    if (!slave.is_following) continue;
    status.replicas.push_back({.address = slave.address, .log_end = slave.reported});
  }
  status.is_healthy = !options_.waits_for_replicas() || has_enough_slaves();
  if (status.is_healthy) return;
  status.trouble = fmt::format(
      "sends get code 11, since fewer than {} slaves are connected and within {} MiB of the log's "
      "end",
      slaves_needed(), longest_lag / 1_MiB);
}

Task<Result<protocol::PromoteResponse>> Master::promote(protocol::PromoteRequest /*request*/) {
  co_return fail(protocol::ResponseCode::no_permission,
                 "this broker is a master by its replication.role, and holds no elections");
}

}  // namespace ramjet::broker
