#include "broker/replication/replication.h"

#include <array>

#include "broker/catalog/catalog.h"
#include "broker/replication/classic_link.h"
#include "broker/replication/elected/elected.h"
#include "broker/replication/introduction.h"
#include "broker/replication/master.h"
#include "broker/replication/slave.h"

namespace ramjet::broker {
namespace {

constexpr std::size_t max_peers = 64;
constexpr Duration accept_retry_delay = 100ms;

std::string name_of(ReplicationRole role) {
  constexpr std::array names{"async_master", "sync_master", "slave", "elected"};
  return names.at(static_cast<std::size_t>(role));
}

}  // namespace

Replication::Replication(const Options& options, const Endpoint& advertised, Listener port,
                         store::Store& store, Standing& standing, Services& services,
                         std::vector<Copyable*> states)
    : options_(options),
      log_(store.replicated_log()),
      standing_(standing),
      services_(services),
      copier_(options.security, store, std::move(states)),
      port_(std::move(port)) {
  Stage& stage = *this;
  if (options.replication.role == ReplicationRole::elected) {
    part_ = make_elected_part(options, advertised, store, standing, stage);
  } else if (options.replication.role == ReplicationRole::slave) {
    part_ = std::make_unique<Slave>(options, log_, stage);
  } else {
    part_ = std::make_unique<Master>(options.replication, log_);
  }
}

void Replication::register_with(protocol::Router& router) {
  router.add<protocol::GetReplicationStatusRequest>(*this);
  router.add<protocol::PromoteRequest>(*this);
}

Task<Result<void>> Replication::start() {
  has_started_ = true;
  co_return co_await call_on(store::writer_core(), *this, &Replication::start_part);
}

Task<void> Replication::retire() {
  if (has_started_) co_await call_on(store::writer_core(), *part_, &Part::retire);
  co_await copier_.stop();
}

Task<void> Replication::stop() {
  if (has_started_) co_await call_on(store::writer_core(), *this, &Replication::stop_part);
}

Task<Result<protocol::BodyResponse>> Replication::handle(
    protocol::GetReplicationStatusRequest /*request*/) {
  co_return protocol::BodyResponse{to_json(co_await ask_status())};
}

Task<protocol::ReplicationStatus> Replication::ask_status() {
  co_return co_await call_on(store::writer_core(), *this, &Replication::status);
}

Task<Result<protocol::PromoteResponse>> Replication::handle(protocol::PromoteRequest request) {
  co_return co_await call_on(store::writer_core(), *part_, &Part::promote, request);
}

Task<Result<void>> Replication::start_part() {
  auto done = co_await part_->start();
  if (done) done = port_->listen();
  if (done) accepting_.spawn(keep_accepting());
  co_return done;
}

Task<void> Replication::stop_part() {
  closing_.request();
  port_->cancel_accept();
  co_await accepting_.drain();
  port_.reset();
  for (Socket* peer : greeting_) peer->shut_down();
  co_await part_->stop();
  co_await serving_.drain();
}

Task<void> Replication::keep_accepting() {
  while (!closing_.requested()) {
    auto peer = co_await port_->accept();
    if (closing_.requested()) break;
    if (const auto admitted = peer ? admit(*peer) : pass_on(peer); admitted) {
      serving_.spawn(serve(std::move(*peer)));
    } else {
      warnings_.warn("the replication port took no connection: {}", admitted.error().message);
    }
    if (!peer) co_await closing_.sleep_for(accept_retry_delay);
  }
}

Result<void> Replication::admit(const Socket& peer) const {
  const SocketAddress address = peer.peer_address();
  const std::vector<Network>& allowed = options_.replication.allow;
  if (!allowed.empty() && !is_in_any(allowed, address)) {
    return fail(std::errc::permission_denied, "{} is not in replication.allow",
                address.endpoint().host);
  }
  if (serving_.running() < max_peers) return {};
  return fail(std::errc::too_many_files_open, "{} comes after {} others", address.endpoint().text(),
              max_peers);
}

Task<void> Replication::serve(Socket peer) {
  const SocketAddress address = peer.peer_address();
  greeting_.insert(&peer);
  Timer deadline([&peer] { peer.shut_down(); });
  deadline.arm_in(classic::longest_silence);
  const auto greeted = co_await greet_replica(peer, options_);
  deadline.disarm();
  greeting_.erase(&peer);

  if (closing_.requested()) co_return;
  if (greeted) co_return co_await part_->serve(std::move(peer));
  if (greeted.error().code == std::errc::connection_reset) co_return;
  warnings_.warn("refused {} at the replication port: {}", address.endpoint().text(),
                 greeted.error().message);
}

protocol::ReplicationStatus Replication::status() const {
  protocol::ReplicationStatus status{.broker_name = options_.name,
                                     .id = options_.id,
                                     .role = name_of(options_.replication.role),
                                     .is_master = standing_.is_master(),
                                     .log_start = log_.start(),
                                     .confirmed_end = log_.confirmed_end(),
                                     .log_end = log_.end()};
  part_->describe(status);
  return status;
}

Task<std::optional<MasterAddress>> Replication::find_master() {
  co_return co_await call_on(catalog_core, services_, &Services::find_master);
}

void Replication::copy_from(std::optional<Endpoint> master) {
  post_to(catalog_core, [this, master = std::move(master)] { copier_.copy_from(master); });
}

Task<bool> Replication::await_copy(Instant deadline) {
  co_return co_await call_on(catalog_core, copier_, &Copier::await_round, deadline);
}

Task<Result<void>> Replication::lead(std::int64_t epoch, Instant locks_from) {
  co_await call_on(catalog_core, copier_, &Copier::end);
  if (auto leads = co_await log_.lead(); !leads) co_return leads;
  co_return co_await call_on(catalog_core, services_, &Services::lead, epoch, locks_from);
}

void Replication::start_over() {
  post_to(catalog_core, [this] { services_.start_over(); });
}

}  // namespace ramjet::broker
