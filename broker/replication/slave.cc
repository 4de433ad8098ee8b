#include "broker/replication/slave.h"

#include <algorithm>

#include "broker/replication/classic_link.h"
#include "broker/replication/introduction.h"
#include "protocol/client.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

using store::LogOffset;

constexpr Duration link_timeout = 2s;
constexpr Duration first_retry_delay = 50ms;
constexpr Duration longest_retry_delay = 1s;
/// Enough to hold the head of a record, which no other log has.
constexpr LogOffset compared_bytes = 8_MiB;
constexpr std::size_t input_bytes = 1_MiB;

/// Only an operator can help. Trying again would not be harmless either: RocketMQ takes the first
/// report for an acknowledgement.
constexpr auto stranded = std::errc::state_not_recoverable;

Failure stranded_by(std::string_view cause) {
  return fail(stranded,
              "{}. This slave has stopped following. To follow that master, stop the slave, move "
              "its store aside and start it again; keep that store if it may have messages that "
              "the master lacks",
              cause);
}

}  // namespace

/// One connection to the master, and the place in its stream.
class Slave::Link {
 public:
  /// `known` is the log here from `start` to its end.
  Link(Socket its_socket, LogOffset start, Buffer known)
      : socket(std::move(its_socket)),
        start_(start),
        next_(start),
        known_end_(start + std::ssize(known)),
        known_(std::move(known)) {}

  LogOffset start() const { return start_; }
  LogOffset next() const { return next_; }

  /// Whether a frame has come, and all that is known.
  bool has_matched() const { return has_begun_ && next_ >= known_end_; }

  /// Adds the log's new bytes to `pieces`. They end at next().
  Result<void> unframe(std::string_view input, std::vector<std::string_view>& pieces) {
    while (!input.empty()) {
      const std::size_t wanted =
          body_left_ > 0 ? body_left_ : classic::frame_head_bytes - head_.size();
      const std::string_view piece = input.substr(0, wanted);
      input.remove_prefix(piece.size());
      auto taken = body_left_ > 0 ? take_body(piece, pieces) : take_head(piece);
      if (!taken) return taken;
    }
    return {};
  }

  Socket socket;
  bool is_open = true;
  /// The last frame was a heartbeat.
  bool is_idle = false;

 private:
  Result<void> take_head(std::string_view piece) {
    head_ += piece;
    if (head_.size() < classic::frame_head_bytes) return {};
    const auto offset = load_big_endian<LogOffset>(head_.data());
    const auto length = load_big_endian<std::int32_t>(head_.data() + sizeof offset);
    if (offset != next_ || length < 0) {
      return fail(std::errc::protocol_error,
                  "it sends {} bytes at offset {}, where {} is next; is that the replication port "
                  "of an async or sync master?",
                  length, offset, next_);
    }
    head_.clear();
    body_left_ = length;
    has_begun_ = true;
    is_idle = length == 0;
    return {};
  }

  Result<void> take_body(std::string_view piece, std::vector<std::string_view>& pieces) {
    const std::string_view expected =
        known_.view().substr(std::min<std::size_t>(next_ - start_, known_.size()), piece.size());
    if (!piece.starts_with(expected)) {
      const auto same = std::ranges::mismatch(piece, expected).in1 - piece.begin();
      return stranded_by(
          fmt::format("its log and the log here have diverged, by offset {}", next_ + same));
    }
    if (piece.size() > expected.size()) pieces.push_back(piece.substr(expected.size()));
    next_ += std::ssize(piece);
    body_left_ -= piece.size();
    if (next_ >= known_end_) known_ = {};
    return {};
  }

  const LogOffset start_;
  LogOffset next_;
  const LogOffset known_end_;
  Buffer known_;
  std::string head_;
  std::size_t body_left_ = 0;
  bool has_begun_ = false;
};

Task<Result<void>> Slave::start() {
  running_.spawn(keep_following());
  co_return {};
}

Task<void> Slave::retire() {
  stopping_.request();
  if (interrupt_) interrupt_();
  co_await running_.drain();
}

Task<void> Slave::keep_following() {
  for (Duration delay = first_retry_delay; !stopping_.requested();) {
    const auto master = co_await find_master();
    const auto ended = master ? co_await follow(*master) : pass_on(master);
    if (stopping_.requested()) break;

    const bool was_following = std::exchange(is_following_, false);
    const bool is_news = was_following || ended.error().code != trouble_.code;
    trouble_ = ended.error();
    if (master) {
      trouble_.message = fmt::format("cannot follow the master at {}: {}",
                                     master->for_replicas.text(), trouble_.message);
    }
    if (is_news) {
      log::write(trouble_.code == stranded ? log::Level::error : log::Level::warning,
                 trouble_.message);
    }
    if (trouble_.code == stranded) break;
    const bool has_lost_link = was_following && trouble_.code == std::errc::connection_reset;
    delay = has_lost_link ? first_retry_delay : std::min(2 * delay, longest_retry_delay);
    co_await stopping_.sleep_for(delay);
  }
}

Task<Result<MasterAddress>> Slave::find_master() {
  std::optional<MasterAddress> master = co_await stage_.find_master();
  if (const std::optional<Endpoint>& named = options_.replication.master) {
    // Where the client port is by default.
    const Endpoint below{named->host, static_cast<std::uint16_t>(named->port - 1)};
    master = {master ? master->for_clients : below, *named};
  }
  if (!master) co_return fail(std::errc::no_such_device, "no name server knows of a master");
  co_return std::move(*master);
}

/// Succeeds only when it is time to stop.
Task<Result<void>> Slave::follow(MasterAddress master) {
  const auto facts = co_await fetch_facts(master.for_clients);
  if (!facts) co_return pass_on(facts, "its client port, " + master.for_clients.text());
  if (auto finished = co_await log_.finish_taking(); !finished) co_return finished;
  const auto start = co_await choose_start(*facts);
  if (!start) co_return pass_on(start);
  auto known = co_await read_from(*start);
  if (!known) co_return pass_on(known);
  auto socket = facts->is_ramjet
                    ? co_await dial_master(master.for_replicas, link_timeout, options_)
                    : co_await dial_rocketmq(master.for_replicas, link_timeout, options_);
  if (!socket) co_return pass_on(socket);
  if (stopping_.requested()) co_return {};

  Link link(std::move(*socket), *start, std::move(*known));
  interrupt_ = [&link] { link.socket.shut_down(); };
  Gate reporting;
  reporting.spawn(keep_reporting(&link));
  auto copied = co_await copy(link, master);

  stage_.copy_from(std::nullopt);
  std::exchange(interrupt_, nullptr)();
  link.is_open = false;
  log_.progress().notify_all();
  co_await reporting.drain();
  co_return copied;
}

Task<Result<Buffer>> Slave::read_from(LogOffset start) {
  Buffer all;
  while (start + std::ssize(all) < log_.end()) {
    const auto more = co_await log_.read(start + std::ssize(all), compared_bytes);
    if (!more) co_return pass_on(more);
    all.append(more->view());
  }
  co_return std::move(all);
}

Task<Result<MasterFacts>> Slave::fetch_facts(Endpoint master) {
  const auto client =
      co_await protocol::Client::connect(std::move(master), link_timeout, options_.security);
  if (!client) co_return pass_on(client);
  protocol::Connection& connection = (*client)->connection();
  auto outer = std::exchange(interrupt_, [&connection] { connection.abort(); });
  if (stopping_.requested()) interrupt_();
  auto facts = co_await ask_for_facts(connection);
  interrupt_ = std::move(outer);
  co_await (*client)->close();
  co_return facts;
}

/// Never 0, which to RocketMQ means its last segment.
Task<Result<LogOffset>> Slave::choose_start(MasterFacts master) {
  if (log_.start() == log_.end() && master.log_start > log_.start()) {
    if (const auto moved = co_await log_.start_at(master.log_start); !moved)
      co_return pass_on(moved);
  }
  const LogOffset end = log_.end();
  if (end < master.log_start) {
    co_return stranded_by(
        fmt::format("the log here ends at offset {}, and the master's has expired up to {}", end,
                    master.log_start));
  }
  if (end > master.log_end) {
    co_return stranded_by(fmt::format(
        "the logs have diverged: the one here ends at offset {}, and the master's at {}", end,
        master.log_end));
  }
  co_return std::max({LogOffset{1}, end - compared_bytes, log_.start(), master.log_start});
}

Task<Result<void>> Slave::copy(Link& link, const MasterAddress& master) {
  Buffer input;
  input.extend(input_bytes);
  std::vector<std::string_view> pieces;
  for (LogOffset offset = log_.end();;) {
    const auto bytes = co_await classic::receive(link.socket, input.span());
    if (!bytes) co_return pass_on(bytes);
    // No record is long enough for the first byte of its size to be anything else.
    pieces.assign(offset == 0 ? 1 : 0, std::string_view("\0", 1));
    if (auto unframed = link.unframe(*bytes, pieces); !unframed) co_return unframed;
    // RocketMQ answers with heartbeats when what comes next has expired.
    if (link.is_idle) {
      const auto facts = co_await fetch_facts(master.for_clients);
      if (stopping_.requested()) co_return {};
      if (facts && link.next() < facts->log_start) {
        co_return fail(std::errc::result_out_of_range, "offset {} has expired there", link.next());
      }
    }
    if (!link.has_matched()) continue;

    if (auto taken = co_await log_.take(offset, pieces); !taken) co_return taken;
    offset = link.next();
    if (!std::exchange(is_following_, true)) {
      log::info("following the master at {}", master.for_replicas.text());
      followed_ = master.for_replicas;
      stage_.copy_from(master.for_clients);
    }
  }
}

/// The log here counts for nothing until it has matched.
Task<void> Slave::keep_reporting(Link* link) {
  LogOffset reported = -1;
  for (Instant next_heartbeat; link->is_open;) {
    const LogOffset end =
        link->has_matched() && reported >= 0 ? std::max(link->start(), log_.end()) : link->start();
    if (end == reported && now() < next_heartbeat) {
      co_await log_.progress().wait_until(next_heartbeat);
    } else if (co_await classic::send_report(link->socket, end)) {
      reported = end;
      next_heartbeat = now() + classic::heartbeat_interval;
    } else {
      co_return link->socket.shut_down();
    }
  }
}

void Slave::describe(protocol::ReplicationStatus& status) const {
  status.is_healthy = is_following_;
  if (is_following_) status.master_address = followed_.text();
  if (!is_following_) status.trouble = trouble_.message;
}

Task<Result<protocol::PromoteResponse>> Slave::promote(protocol::PromoteRequest /*request*/) {
  co_return fail(protocol::ResponseCode::no_permission,
                 "a slave becomes a master by a restart with broker.id 0 and another "
                 "replication.role, once its master is stopped");
}

}  // namespace ramjet::broker
