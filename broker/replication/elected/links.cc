#include "broker/replication/elected/links.h"

#include <deque>
#include <optional>
#include <vector>

#include "broker/replication/elected/codec.h"
#include "broker/replication/introduction.h"
#include "runtime/core.h"
#include "runtime/units.h"
#include "store/replicated_log.h"

namespace ramjet::election {
namespace {

constexpr Duration connect_timeout = 1s;
constexpr Duration hello_timeout = 5s;
/// For the last words before a hang-up.
constexpr Duration linger = 1s;

/// Only a replica is sent anything large. What it finds in one receive is one write.
constexpr std::size_t replicas_buffer_bytes = 2_MiB;
constexpr std::size_t masters_buffer_bytes = 4_KiB;
/// A peer that lets this much pile up, besides the log, asks without reading.
constexpr std::size_t max_unsent_bytes = 1_MiB;

}  // namespace

struct Links::Link {
  /// Frames, the last of which may go on with some of the log.
  struct Parcel {
    Buffer frames;
    bool is_shipment = false;
    LogOffset start = 0;
    LogOffset end = 0;
  };

  explicit Link(LinkId its_id) : id(its_id) { outbox.push_back({.frames = Buffer(preamble)}); }

  void cut() {
    if (socket) socket->shut_down();
  }

  const LinkId id;
  std::optional<Socket> socket;
  std::deque<Parcel> outbox;
  bool has_spoken = false;
  /// The client hears no more of it.
  bool is_over = false;
  Condition changed;
  Timer deadline{[this] { cut(); }};
};

Links::Links(const broker::Options& options, store::ReplicatedLog& log, Client& client)
    : options_(options), log_(log), client_(client) {}
Links::~Links() = default;

Task<void> Links::stop() {
  is_stopping_ = true;
  for (const auto& [id, link] : links_) {
    hang_up(id);
    link->cut();
  }
  while (!links_.empty()) co_await removed_.wait();
  co_await dialled_.drain();
}

Links::Link& Links::add() {
  const LinkId id{++last_id_};
  return *links_.emplace(id, std::make_unique<Link>(id)).first->second;
}

Links::Link* Links::find(LinkId id) {
  const auto found = links_.find(id);
  return found == links_.end() || found->second->is_over ? nullptr : found->second.get();
}

void Links::remove(Link& link) {
  lose(link);
  links_.erase(LinkId{link.id});
  removed_.notify_all();
}

void Links::lose(Link& link) {
  link.cut();
  link.changed.notify_all();
  if (!std::exchange(link.is_over, true)) client_.on_link_lost(link.id);
}

void Links::hang_up(LinkId id) {
  Link* link = find(id);
  if (link == nullptr) return;
  link->is_over = true;
  link->deadline.arm_in(linger);
  link->changed.notify_all();
}

LinkId Links::dial(const Address& address) {
  Link& link = add();
  dialled_.spawn(connect(link, {address.host, address.replication_port}));
  return link.id;
}

Task<void> Links::connect(Link& link, Endpoint master) {
  co_await end_of_turn();
  auto socket = co_await broker::dial_master(master, connect_timeout, options_);
  if (!socket) {
    dial_failure_ = socket.error().message;
  } else if (!link.is_over) {
    link.socket = std::move(*socket);
    const auto ended = co_await converse(link, replicas_buffer_bytes);
    if (!ended && !link.has_spoken) {
      dial_failure_ = fmt::format("{}: {}", master.text(), ended.error().message);
    }
  }
  remove(link);
}

Task<void> Links::serve(Socket socket) {
  if (is_stopping_) co_return;
  const std::string peer = socket.peer_address().endpoint().host;
  Link& link = add();
  link.socket = std::move(socket);
  link.deadline.arm_in(hello_timeout);
  const auto ended = co_await converse(link, masters_buffer_bytes);
  if (!ended && ended.error().code != std::errc::connection_reset) {
    warnings_.warn("dropped {} from the replication port: {}", peer, ended.error().message);
  }
  remove(link);
}

Task<Result<void>> Links::converse(Link& link, std::size_t buffer_bytes) {
  Gate sending;
  sending.spawn(keep_sending(link));
  const auto ended = co_await keep_receiving(link, buffer_bytes);
  if (!link.is_over) lose(link);
  co_await sending.drain();
  co_return ended;
}

Task<Result<void>> Links::keep_receiving(Link& link, std::size_t buffer_bytes) {
  FrameReader reader(buffer_bytes);
  while (!link.is_over) {
    const auto received = co_await link.socket->receive(reader.space());
    if (link.is_over || received == 0U) break;
    if (!received) co_return pass_on(received);
    reader.add(*received);

    auto message = reader.next();
    for (; message && *message && !link.is_over; message = reader.next()) {
      if (!std::exchange(link.has_spoken, true)) {
        link.deadline.disarm();
        dial_failure_.clear();
      }
      client_.on_message(link.id, **message);
    }
    co_await client_.digest();
    if (!message) co_return pass_on(message);
  }
  co_return {};
}

void Links::send(LinkId id, const Message& message, std::int64_t log_bytes) {
  Link* link = find(id);
  if (link == nullptr) return;
  if (link->outbox.empty() || link->outbox.back().is_shipment) link->outbox.emplace_back();
  Link::Parcel& parcel = link->outbox.back();
  if (parcel.frames.size() > max_unsent_bytes) return link->cut();
  encode(parcel.frames, message, log_bytes);
  if (const auto* data = std::get_if<Data>(&message)) {
    parcel.is_shipment = true;
    parcel.start = data->offset;
    parcel.end = data->offset + log_bytes;
  }
  link->changed.notify_all();
}

Task<void> Links::keep_sending(Link& link) {
  while (!link.is_over || !link.outbox.empty()) {
    if (link.outbox.empty()) {
      co_await link.changed.wait();
    } else if (!co_await send_next(link)) {
      break;
    }
  }
  // The receiving side reads what has come, and then finds the end.
  link.cut();
}

Task<Result<void>> Links::send_next(Link& link) {
  Link::Parcel parcel = std::move(link.outbox.front());
  link.outbox.pop_front();
  std::vector<Buffer> records;
  Iovecs pieces(parcel.frames.view());
  for (LogOffset next = parcel.start; next < parcel.end && !link.is_over;) {
    auto read = co_await log_.read(next, parcel.end - next);
    if (!read) {
      warnings_.warn("cannot ship the log to a replica: {}", read.error().message);
      co_return pass_on(read);
    }
    next += static_cast<LogOffset>(read->size());
    pieces.add(read->view());
    records.push_back(std::move(*read));
  }
  // The log may have been cut since.
  if (parcel.is_shipment && link.is_over) co_return fail(std::errc::operation_canceled, "hung up");

  const auto sent = co_await link.socket->send_all(std::move(pieces));
  if (sent && parcel.is_shipment && !link.is_over) client_.on_shipped(link.id);
  co_return sent;
}

}  // namespace ramjet::election
