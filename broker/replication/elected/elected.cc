#include "broker/replication/elected/elected.h"

#include <algorithm>
#include <random>

#include "broker/replication/elected/chores.h"
#include "broker/replication/elected/links.h"
#include "broker/replication/elected/machine/member.h"
#include "broker/replication/elected/record_json.h"
#include "broker/replication/etcd.h"
#include "store/replicated_log.h"
#include "store/store.h"

namespace ramjet::broker {
namespace {

using namespace election;
using protocol::ResponseCode;

/// How long clients trust a queue lock that they have not renewed.
constexpr Duration lock_trust = 30s;

const Rules rules;

Settings settings_from(const Options& options, const Endpoint& advertised) {
  const ReplicationOptions& replication = options.replication;
  const auto port = replication.port != 0 ? replication.port : advertised.port + 1;
  return {.group = options.cluster + "/" + options.name,
          .id = options.id,
          .address = {advertised.host, advertised.port, static_cast<std::uint16_t>(port)},
          .min_in_sync = static_cast<std::size_t>(replication.min_in_sync),
          .failover_timeout = replication.failover_timeout,
          .segment_size = static_cast<std::int64_t>(options.store.segment_size)};
}

Error unavailable(std::string_view reason) {
  return fail(std::errc::resource_unavailable_try_again, "{}", reason).value();
}

Result<Reading> reading_of(const EtcdKey::Value& value) {
  if (value.revision == 0) return Reading{};
  return parse_record(value.bytes).map([&value](Record record) {
    return Reading{value.revision, std::move(record)};
  });
}

/// Runs a Member in a broker. It decides nothing.
class ElectedPart final : public Part, Host, Links::Client, Chores::Client {
 public:
  ElectedPart(const Options& options, const Endpoint& advertised, store::Store& store,
              Standing& standing, Stage& stage)
      : options_(options),
        settings_(settings_from(options, advertised)),
        log_(store.replicated_log()),
        standing_(standing),
        stage_(stage),
        file_(store) {}

  Task<Result<void>> start() override {
    standing_.stay_undisputed_until(Instant::min());
    auto etcd = co_await EtcdKey::open(options_.replication.etcd, settings_.group);
    if (!etcd) co_return pass_on(etcd);
    etcd_ = std::move(*etcd);
    if (auto reopened = co_await reopen_dossier(); !reopened) co_return reopened;

    chores_.start();
    member_.emplace(settings_, rules, static_cast<Host&>(*this), file_.saved());
    tasks_.spawn(keep_ticking());
    tasks_.spawn(watch_log());
    co_return {};
  }

  Task<void> serve(Socket socket) override {
    if (member_) co_await links_.serve(std::move(socket));
  }

  Task<void> retire() override {
    is_retiring_ = true;
    if (!member_) co_return;
    member_->retire();
    while (!has_left_) co_await changed_.wait();
  }

  Task<void> stop() override {
    stopping_.request();
    log_.progress().notify_all();
    co_await chores_.stop();
    co_await links_.stop();
    if (etcd_) co_await etcd_->close();
    co_await tasks_.drain();
    if (member_) co_await close_dossier();
  }

  void describe(protocol::ReplicationStatus& status) const override {
    if (!member_) return;
    const Member::Status own = member_->status();
    status.is_master = own.is_master;
    status.is_healthy = own.is_healthy;
    status.trouble = trouble();
    status.epoch = member_->dossier().history.reached_by(log_.end()).number;
    if (own.record != nullptr) {
      status.master_id = own.record->master().id;
      for (const Seat& seat : own.record->in_sync) status.in_sync.push_back(seat.id);
      std::ranges::sort(status.in_sync);
    }
    for (const Peer& peer : own.peers) {
      if (!peer.is_linked()) continue;
      const Endpoint address{peer.seat.address.host, peer.seat.address.client_port};
      status.replicas.push_back(
          {peer.seat.id, address.text(), std::max<LogOffset>(peer.acked.log_end, 0)});
    }
  }

  Task<Result<protocol::PromoteResponse>> promote(protocol::PromoteRequest request) override {
    if (!member_ || is_promoting_) {
      co_return refusal(ResponseCode::system_error, "it is starting, or is being promoted already");
    }
    is_promoting_ = true;
    verdict_.reset();
    member_->promote(request.accepts_loss);
    const Instant deadline = now() + 4 * settings_.failover_timeout;
    while (!verdict_ && co_await changed_.wait_until(deadline)) {
    }
    member_->forget_promotion();
    const auto verdict =
        verdict_.value_or(refusal(ResponseCode::system_error,
                                  "it has not got its turn in time; see `ramjet cluster status`"));

    // The epoch is its own already, but it takes sends only once others have its log.
    const Instant last_look = now() + settings_.failover_timeout;
    while (verdict && !standing_.is_master() && co_await changed_.wait_until(last_look)) {
    }
    is_promoting_ = false;
    co_return verdict;
  }

 private:
  // The dossier.

  Task<Result<void>> reopen_dossier() {
    const auto boot = co_await read_boot_id();
    if (!boot) co_return pass_on(boot);
    if (options_.store.flush == store::Flush::async) settings_.unsynced_in_boot = *boot;
    const auto found = co_await file_.load(random());
    if (!found) co_return pass_on(found);
    if (auto synced = co_await log_.sync(); !synced) co_return synced;

    const Dossier dossier = Member::reopen(*found, rules, settings_, *boot, log_.end());
    if (dossier.is_in_doubt) {
      log::warn(
          "the log may have lost its end, as in a reboot with unsynced data, so this broker "
          "will not stand for master until it has caught up with one");
    }
    co_return co_await file_.save(dossier);
  }

  Task<void> close_dossier() {
    const auto synced = co_await log_.sync();
    Dossier dossier = Member::close(file_.saved(), log_.end());
    // The kernel may have dropped what it failed to write.
    if (!synced && options_.store.flush == store::Flush::async) dossier.is_in_doubt = true;
    if (const auto saved = co_await file_.save(std::move(dossier)); !saved) {
      log::warn("cannot note a clean stop: {}", saved.error().message);
    }
  }

  // What the Member is told.

  Task<void> keep_ticking() {
    std::string logged;
    while (co_await stopping_.sleep_for(settings_.tick())) {
      member_->on_tick();
      std::string present = trouble();
      if (present != logged && !present.empty()) log::warn("{}", present);
      logged = std::move(present);
    }
  }

  Task<void> watch_log() {
    while (!stopping_.requested()) {
      member_->on_log_progress();
      co_await log_.progress().wait();
    }
  }

  std::string trouble() const {
    const Member::Status status = member_->status();
    std::string text = status.trouble;
    const auto add = [&text](std::string_view what, const std::string& cause) {
      if (!cause.empty()) text += fmt::format("{}{}{}", text.empty() ? "" : "; ", what, cause);
    };
    if (!status.is_master && !text.empty()) add("", links_.dial_failure());
    add("the store fails replication: ", chores_.trouble());
    add("there is no failover without etcd: ", etcd_failure_);
    return text;
  }

  void on_message(LinkId link, const Message& message) override {
    member_->on_message(link, message);
  }
  Task<void> digest() override { co_await chores_.await_borrowed_bytes(); }
  void on_shipped(LinkId link) override { member_->on_shipped(link); }
  void on_link_lost(LinkId link) override { member_->on_link_lost(link); }
  void on_chores_done() override { member_->on_chores_done(); }
  void on_mismatch(LinkId link) override { member_->on_mismatch(link); }
  void on_link_unserved(LinkId link) override { member_->on_link_lost(link); }

  // What it asks for. Each task first lets the Member's call return.

  Instant now() const override { return ramjet::now(); }
  std::uint64_t random() override {
    return std::uniform_int_distribution<std::uint64_t>()(entropy_);
  }
  void note(std::string_view event) override { log::info("{}", event); }

  LinkId dial(const Address& address) override { return links_.dial(address); }
  void send(LinkId link, const Message& message) override { links_.send(link, message); }
  void ship(LinkId link, const Data& data, std::int64_t bytes) override {
    links_.send(link, data, bytes);
  }
  void hang_up(LinkId link) override { links_.hang_up(link); }

  void read_record() override { tasks_.spawn(call_etcd(std::nullopt)); }
  void swap_record(std::int64_t revision, const Record& record) override {
    tasks_.spawn(call_etcd(EtcdKey::Value{revision, to_json(record)}));
  }

  Task<void> call_etcd(std::optional<EtcdKey::Value> swap) {
    co_await end_of_turn();
    Result<EtcdKey::Value> value;
    if (swap) {
      const auto swapped = co_await etcd_->swap(swap->revision, swap->bytes);
      value = swapped.map([](const EtcdKey::Swap& outcome) { return outcome.value; });
    } else {
      value = co_await etcd_->read();
    }
    const Result<Reading> reading = value.and_then(reading_of);
    etcd_failure_ = reading ? "" : reading.error().message;
    member_->on_reading(reading ? std::optional(*reading) : std::nullopt);
  }

  LogView log() const override {
    return {log_.start(), std::max(confirmed_end_, log_.confirmed_end()), log_.end()};
  }
  void confirm(LogOffset offset) override {
    confirmed_end_ = offset;
    log_.confirm(offset);
  }

  void take(LinkId link, LogOffset offset, std::string_view bytes) override {
    chores_.add(Chores::Take{link, offset, {bytes}});
  }
  void compare(LinkId link, LogOffset offset, std::string_view bytes) override {
    chores_.add(Chores::Compare{link, offset, bytes});
  }
  void finish_taking() override { chores_.add(Chores::FinishTaking{}); }
  void truncate(LogOffset offset) override { chores_.add(Chores::Truncate{offset}); }
  void start_at(LogOffset offset) override { chores_.add(Chores::StartAt{offset}); }
  void save(const Dossier& dossier) override { chores_.add(Chores::Save{dossier}); }

  void copy_from(const std::optional<Address>& master) override {
    stage_.copy_from(master ? std::optional(Endpoint{master->host, master->client_port})
                            : std::nullopt);
  }
  void await_copy(LinkId link, Round round, Duration patience) override {
    tasks_.spawn(copy(link, round, now() + patience));
  }

  Task<void> copy(LinkId link, Round round, Instant deadline) {
    co_await end_of_turn();
    member_->on_copied(link, round, !has_left_ && co_await stage_.await_copy(deadline));
  }

  void grant_promotion(Epoch epoch) override { settle(protocol::PromoteResponse{epoch.number}); }
  void refuse_promotion(std::string_view reason) override {
    settle(refusal(ResponseCode::system_error, reason));
  }
  void warn_of_loss(std::string_view loss) override {
    settle(refusal(ResponseCode::illegal_operation, loss));
  }
  Failure refusal(ResponseCode code, std::string_view reason) const {
    return fail(code, "member {} is not promoted: {}", settings_.id, reason);
  }
  void settle(Result<protocol::PromoteResponse> verdict) {
    if (!verdict_) verdict_ = std::move(verdict);
    changed_.notify_all();
  }

  void lead(Epoch epoch) override {
    has_led_ = true;
    tasks_.spawn(take_over(epoch.number));
  }

  Task<void> take_over(std::int64_t epoch) {
    co_await end_of_turn();
    if (has_left_) co_return;
    const auto led = co_await stage_.lead(epoch, epoch == 1 ? Instant::min() : now() + lock_trust);
    changed_.notify_all();
    if (led) co_return member_->on_leading();
    if (has_left_) co_return;
    log::error("cannot take over as master: {}", led.error().message);
    // At once, it would take the next epoch too, and no other member would get its turn.
    restart_delay_ = 2 * settings_.failover_timeout;
    member_->retire();
  }

  void stay_undisputed_until(Instant deadline) override {
    standing_.stay_undisputed_until(deadline);
  }
  LogOffset refuse_appends(std::string_view reason) override {
    return log_.refuse_appends(reason.empty() ? std::nullopt : std::optional(unavailable(reason)));
  }
  void dismiss_sends(std::string_view reason) override { log_.dismiss_sends(unavailable(reason)); }

  void leave() override {
    has_left_ = true;
    refuse_promotion("it is stopping or starting over");
    if (has_led_) log_.abandon(unavailable("this broker is no longer the master"));
    if (!is_retiring_) tasks_.spawn(start_over());
  }

  Task<void> start_over() {
    co_await end_of_turn();
    if (co_await stopping_.sleep_for(restart_delay_) && !is_retiring_) stage_.start_over();
  }

  const Options& options_;
  Settings settings_;
  store::ReplicatedLog& log_;
  Standing& standing_;
  Stage& stage_;

  std::random_device entropy_;
  std::unique_ptr<EtcdKey> etcd_;
  std::string etcd_failure_;
  DossierFile file_;
  Chores chores_{log_, file_, *this};
  Links links_{options_, log_, *this};
  std::optional<Member> member_;

  /// A follower's own takes a moment to get there.
  LogOffset confirmed_end_ = 0;
  bool has_led_ = false;
  bool is_retiring_ = false;
  bool has_left_ = false;
  Duration restart_delay_{};
  bool is_promoting_ = false;
  std::optional<Result<protocol::PromoteResponse>> verdict_;
  Condition changed_;
  Cancellation stopping_;
  Gate tasks_;
};

}  // namespace

std::unique_ptr<Part> make_elected_part(const Options& options, const Endpoint& advertised,
                                        store::Store& store, Standing& standing, Stage& stage) {
  return std::make_unique<ElectedPart>(options, advertised, store, standing, stage);
}

}  // namespace ramjet::broker
