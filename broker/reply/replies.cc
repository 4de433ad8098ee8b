#include "broker/reply/replies.h"

#include "broker/append/draft.h"
#include "broker/append/outcome.h"
#include "broker/append/record_starter.h"
#include "broker/append/unique_keys.h"
#include "broker/reply/rules.h"
#include "broker/role/refusal.h"
#include "protocol/names.h"
#include "protocol/properties.h"
#include "protocol/text.h"

namespace ramjet::broker {
namespace {

namespace property = protocol::property;
using protocol::Caller;
using protocol::ConnectionId;
using protocol::RequestCode;
using protocol::ResponseCode;
using protocol::SendRequest;
using Run = store::AppendBatch::Run;

/// What a reply on its way to the log holds besides its record.
constexpr std::size_t overhead_bytes = 2_KiB;

std::string text_of(protocol::Host host) {
  const auto octet = [&](int shift) { return (host.address >> shift) & 0xFF; };
  return fmt::format("{}.{}.{}.{}:{}", octet(24), octet(16), octet(8), octet(0), host.port);
}

/// A reply that has passed the checks. It outlives its frame.
struct Accepted {
  /// Points into this.
  Draft draft() const {
    Draft message(record, topic_id, properties);
    message.record.topic = topic;
    message.record.body = body;
    message.may_be_dismissed = true;
    return message;
  }

  std::string find(std::string_view name) const {
    return std::string(protocol::Properties(properties).find(name));
  }

  std::string producer_group;
  std::string topic;
  store::TopicId topic_id{};
  /// Only its numbers and hosts.
  protocol::NewRecord record;
  std::string properties;
  std::string body;
};

}  // namespace

/// Serves the replies that come in on one core.
class Replies::Desk final : public protocol::FrameHandler {
 public:
  explicit Desk(Replies& all) : all_(all), budget_(all.options_.send_budget) {}

  void register_with(protocol::Router& router) {
    router.add(RequestCode::send_reply_message, *this);
    router.add(RequestCode::send_reply_message_v2, *this);
    router.on_close([this](ConnectionId closed) { budget_.forget(closed); });
  }

  std::optional<Task<void>> serve(Caller caller, const protocol::Frame& frame) override {
    const auto send = protocol::decode<SendRequest>(frame);
    if (send) return admit(std::move(caller), *send);
    caller.refuse(send.error());
    return std::nullopt;
  }

  Task<void> drain() { co_await answering_.drain(); }

 private:
  Task<void> admit(Caller caller, SendRequest send);
  Result<Accepted> accept(const SendRequest& send, const SocketAddress& peer);
  Task<void> answer(Caller caller, Accepted reply);
  Task<void> push(const Accepted* reply, ConnectionId requester, Result<void>* outcome);

  Replies& all_;
  /// Covers a reply until it is stored. The wait for the requester is the Courier's to bound.
  Budget budget_;
  UniqueKeys unique_keys_;
  RecordStarter records_{all_.store_host_};
  Gate answering_;
};

/// The connection reads nothing meanwhile, so this waits only for the store to catch up.
Task<void> Replies::Desk::admit(Caller caller, SendRequest send) {
  if (!co_await budget_.wait_for_room(caller.connection().id(), send.born_time_ms)) {
    co_return caller.refuse(fail(ResponseCode::service_not_available,
                                 "the broker is overloaded: replies fill broker.send_budget")
                                .value());
  }
  auto reply = accept(send, caller.connection().peer());
  if (!reply) co_return caller.refuse(reply.error());
  answering_.spawn(answer(std::move(caller), std::move(*reply)));
}

Result<Accepted> Replies::Desk::accept(const SendRequest& send, const SocketAddress& peer) {
  if (!all_.standing_.is_master()) return replica_takes_no("replies");
  if (const auto named = protocol::check_topic_name(send.topic); !named) return pass_on(named);
  const Topic* topic = all_.catalog_.view().find_topic(send.topic);
  if (topic == nullptr) return no_such_topic(send.topic);
  auto properties = check_reply(all_.options_, send, *topic);
  if (!properties) return pass_on(properties);
  if (protocol::Properties(*properties).find(property::unique_key).empty()) {
    protocol::append_property(*properties, property::unique_key, unique_keys_.next());
  }
  protocol::append_property(*properties, property::push_reply_time, std::to_string(wall_time_ms()));

  Accepted reply{.producer_group = std::string(send.producer_group),
                 .topic = std::string(send.topic),
                 .topic_id = topic->id,
                 .record = records_.start(send, *topic, peer),
                 .properties = std::move(*properties),
                 .body = std::string(send.body)};
  if (const auto fits = reply.draft().check_size(all_.store_.layout()); !fits) return pass_on(fits);
  return reply;
}

Task<void> Replies::Desk::answer(Caller caller, Accepted reply) {
  const Draft message = reply.draft();
  const std::size_t bytes = message.size() + overhead_bytes;
  budget_.take(caller.connection().id(), bytes);

  const std::string client_id = reply.find(property::reply_to_client);
  const auto requester =
      co_await call_on(catalog_core, all_.producers_, &Producers::find_client, client_id);
  Result<void> pushed = fail(ResponseCode::system_error, "no such producer is connected");
  Gate pushing;
  if (requester) pushing.spawn(push(&reply, *requester, &pushed));

  Result<Run> stored = Run{};
  if (all_.options_.store_replies) stored = co_await message.append_to(all_.store_);
  budget_.give_back(caller.connection().id(), bytes);
  co_await pushing.drain();

  if (!stored) co_return caller.refuse(stored.error());
  if (!pushed) {
    co_return caller.refuse(fail(ResponseCode::system_error,
                                 "the reply did not reach its REPLY_TO_CLIENT, {}: {}",
                                 protocol::excerpt(client_id), pushed.error().message)
                                .value());
  }
  // Clients cannot decode an answer that has no id.
  const std::string id =
      all_.options_.store_replies ? offset_message_id(all_.store_host_, stored->log_offset) : "0";
  const auto [code, remark] = verdict_on(stored->shortfall);
  caller.reply(protocol::SendResponse{.message_id = id,
                                      .queue_id = reply.record.queue_id,
                                      .queue_offset = stored->queue_offset},
               code, remark);
}

/// The requester's core reads the reply where it lies, which nothing changes meanwhile.
Task<void> Replies::Desk::push(const Accepted* reply, ConnectionId requester,
                               Result<void>* outcome) {
  const protocol::NewRecord& record = reply->record;
  const std::string born_host = text_of(record.born_host);
  const std::string store_host = text_of(record.store_host);
  const protocol::PushReplyRequest request{.producer_group = reply->producer_group,
                                           .topic = reply->topic,
                                           .default_topic = protocol::auto_create_topic,
                                           .queue_id = record.queue_id,
                                           .sys_flag = record.sys_flag,
                                           .born_time_ms = record.born_time_ms,
                                           .flag = record.flag,
                                           .properties = reply->properties,
                                           .reconsume_times = record.reconsume_times,
                                           .born_host = born_host,
                                           .store_host = store_host,
                                           .store_time_ms = wall_time_ms(),
                                           .body = reply->body};
  *outcome = co_await all_.couriers_.call(requester.core, &Courier::hand_over, requester, request);
}

Replies::Replies(const Options& options, const Standing& standing, protocol::Host store_host,
                 Catalog& catalog, Producers& producers, store::Store& store,
                 protocol::Server& server)
    : options_(options),
      standing_(standing),
      store_host_(store_host),
      catalog_(catalog),
      producers_(producers),
      store_(store),
      couriers_([&](CoreId) { return Courier(server, options.send_budget); }),
      desks_([this](CoreId) { return Desk(*this); }) {}

Replies::~Replies() = default;

void Replies::register_with(protocol::Router& router, CoreId core) {
  desks_.of(core).register_with(router);
}

Task<void> Replies::stop() { co_await desks_.call_all(&Desk::drain); }

}  // namespace ramjet::broker
