#include "broker/broker.h"

#include "broker/access/user_admin.h"
#include "broker/admin/client_admin.h"
#include "broker/admin/group_admin.h"
#include "broker/admin/progress_admin.h"
#include "broker/admin/queue_admin.h"
#include "broker/admin/relays.h"
#include "broker/admin/runtime_info.h"
#include "broker/admin/topic_admin.h"
#include "broker/admin/upkeep.h"
#include "broker/console/console.h"
#include "broker/consume/consumption.h"
#include "broker/identity.h"
#include "broker/metrics/scraper.h"
#include "broker/migration/obstacles.h"
#include "broker/pop/assignments.h"
#include "broker/pop/pop_requests.h"
#include "broker/produce/sends.h"
#include "broker/query/queries.h"
#include "broker/registration/registration.h"
#include "broker/replication/elected/store_role.h"
#include "broker/replication/replication.h"
#include "broker/replication/spent_queues.h"
#include "broker/reply/replies.h"
#include "broker/retention/retention.h"
#include "broker/schedule/recalls.h"
#include "broker/schedule/scheduler.h"
#include "broker/transaction/transactions.h"
#include "protocol/server.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

constexpr std::uint16_t vip_port_distance = 2;

/// From this many cores up, the writer's core serves no connections.
constexpr unsigned cores_for_a_lone_writer = 8;

constexpr std::string_view starting_over = "the broker is starting over as a replica";

struct Ports {
  std::unique_ptr<protocol::Server> for_clients;
  Listener for_replicas;
};

Task<Result<Ports>> bind_ports(const Options& options) {
  const unsigned cores = core_count() - (core_count() >= cores_for_a_lone_writer ? 1 : 0);
  auto server = std::make_unique<protocol::Server>(
      cores, options.security, protocol::ConnectionOptions{.idle_timeout = options.client_timeout});
  if (const auto bound = co_await server->bind(options.listen); !bound) co_return pass_on(bound);
  const Endpoint vip{options.listen.host,
                     static_cast<std::uint16_t>(options.listen.port - vip_port_distance)};
  if (const auto bound = co_await server->bind(vip); !bound)
    co_return pass_on(bound, "for the VIP channel");
  auto replicas = co_await Listener::bind({options.listen.host, options.replication_port()});
  if (!replicas) co_return pass_on(replicas, "for replication");
  co_return Ports{std::move(server), std::move(*replicas)};
}

/// Tells a takeover which topics RocketMQ still has, so that no deleted one gets its queues back.
Result<std::vector<std::string>> topic_names_in(std::string_view topics_json) {
  const auto table = protocol::parse_topic_table(topics_json);
  if (!table) return pass_on(table);
  std::vector<std::string> names;
  names.reserve(table->topics.size());
  for (const protocol::TopicConfig& topic : table->topics) names.push_back(topic.name);
  return names;
}

/// Each obstacle gets a line of its own in the log.
Task<Result<void>> check_for_obstacles(const Options& options) {
  const auto obstacles = co_await find_obstacles(host_disk(), options);
  if (!obstacles) co_return pass_on(obstacles);
  if (obstacles->empty()) co_return {};
  for (const std::string& obstacle : *obstacles) log::error("{}", obstacle);
  co_return fail(
      std::errc::not_supported,
      "cannot take over {} from RocketMQ, for the reasons above; nothing in it has changed",
      options.store.dir);
}

/// A full disk need not fail a stop if all that went unsaved is in the log too.
Result<void> unless_out_of_space(Result<void> saved) {
  if (saved || !is_out_of_space(saved.error())) return saved;
  log::warn("the next start will catch up from the log: {}", saved.error().message);
  return {};
}

/// Retention's way to the capabilities that have a stake in old records, which it may not include.
class Dependants final : public Retention::Dependants {
 public:
  Dependants(Catalog& catalog, Scheduler& scheduler, Coordinator& coordinator, Queries& queries,
             ConsumerOffsets& offsets)
      : catalog_(catalog),
        scheduler_(scheduler),
        coordinator_(coordinator),
        queries_(queries),
        offsets_(offsets) {}

  Task<Result<void>> let_go_below(store::LogOffset start) override {
    auto done = co_await coordinator_.let_go_below(start);
    if (done) done = co_await scheduler_.let_go_below(start);
    if (done) done = co_await catalog_.let_go_below(start);
    co_return done;
  }

  void end_letting_go() override {
    coordinator_.end_letting_go();
    scheduler_.end_letting_go();
  }

  void note_expiry() override { queries_.note_expiry(); }

  Task<std::vector<protocol::ConsumerOffsets>> consumer_offsets() override {
    co_return co_await offsets_.collect();
  }

 private:
  Catalog& catalog_;
  Scheduler& scheduler_;
  Coordinator& coordinator_;
  Queries& queries_;
  ConsumerOffsets& offsets_;
};

}  // namespace

/// Builds each service, hands it the few others that it needs, and starts and stops them in order.
/// No service sees this.
struct Broker::Parts final : Replication::Services, access::UserTable::Group {
  Parts(Broker& its_broker, Identity its_identity, Ports its_ports,
        std::unique_ptr<store::Store> its_store)
      : broker(its_broker),
        identity(std::move(its_identity)),
        ports(std::move(its_ports)),
        store(std::move(its_store)) {}

  void register_handlers(CoreId core);
  Task<Result<void>> start(access::FirstAccounts accounts);
  Task<Result<void>> stop();

  Task<std::optional<MasterAddress>> find_master() override {
    co_return co_await registration.find_master();
  }
  Task<Result<void>> lead(std::int64_t epoch, Instant locks_from) override;
  Task<std::vector<std::int64_t>> electable() override {
    co_return (co_await replication.ask_status()).in_sync;
  }
  void start_over() override { broker.start_over(); }

  Broker& broker;
  const Options& options = broker.options_;
  const Identity identity;
  Ports ports;
  protocol::Server* const server = ports.for_clients.get();
  const std::unique_ptr<store::Store> store;

  Standing standing{};
  Catalog catalog{options, *store, identity.store_host};
  PerCore<Meter> meters{[this](CoreId core) { return Meter(catalog.view(core)); }};
  Members members{options.client_timeout, catalog, *server};
  Producers producers{options.client_timeout};
  Registration registration{options, identity.advertised, catalog};
  PerCore<access::Doorman> doormen{[this](CoreId) { return access::Doorman(options, catalog); }};
  access::UserTable users{options, standing, *this, *server, doormen};
  access::UserAdmin user_admin{options, users, doormen};

  Consumption consumption{options, standing, catalog, members, producers, *store, *server, meters};
  Retries retries{
      options, standing, identity.store_host, catalog, *store, consumption.lock_holders(), meters};
  PerCore<HalfQuota> half_quotas{};
  PerCore<Sends> sends{[this](CoreId core) {
    return Sends(options, standing, identity.store_host, catalog, *store, retries,
                 half_quotas.of(core), meters.of(core), core);
  }};

  Scheduler scheduler{options, catalog, *store, identity.store_host};
  Recalls recalls{options, identity.store_host, catalog, *store, standing};
  Coordinator coordinator{options, identity.store_host, catalog, *store, producers,
                          *server, half_quotas};
  Transactions transactions{catalog, *store, coordinator, standing};
  pop::Leasing leasing{options,
                       standing,
                       identity.store_host,
                       catalog,
                       *store,
                       consumption.offsets(),
                       meters,
                       [this] { return scheduler.timetable().horizon_ms(); }};
  PerCore<PopRequests> pop_requests{[this](CoreId core) {
    return PopRequests(options, leasing, store->reader(core), meters.of(core));
  }};
  RequestModeTable request_modes{options, catalog, *store};
  Assignments assignments{options, standing, members, request_modes};
  Queries queries{options, catalog, *store};
  Replies replies{options, standing, identity.store_host, catalog, producers, *store, *server};
  Dependants dependants{catalog, scheduler, coordinator, queries, consumption.offsets()};
  Retention retention{options.store.retention, catalog, *store, dependants};
  SpentQueues spent_queues{*store};
  Replication replication{options,
                          identity.advertised,
                          std::move(ports.for_replicas),
                          *store,
                          standing,
                          *this,
                          {&users, &catalog, &spent_queues, &consumption.offsets(), &scheduler,
                           &coordinator, &request_modes}};

  Surveyor surveyor{options, catalog, members, consumption, *store};
  Rates rates{catalog, meters, scheduler.timetable()};
  const Gauges gauges{catalog,     *server,     sends,     consumption,
                      *store,      replication, retention, scheduler.timetable(),
                      coordinator, registration};

  TopicAdmin topic_admin{options, catalog, consumption.offsets(), registration};
  GroupAdmin group_admin{catalog, consumption.offsets()};
  QueueAdmin queue_admin{options, standing, catalog, consumption.offsets(),
                         *store,  surveyor, rates};
  ProgressAdmin progress_admin{identity.advertised, catalog, members, surveyor, rates};
  ClientAdmin client_admin{members, producers};
  Relays relays{options, catalog, members, *store, *server};
  RuntimeInfo runtime_info{options, gauges, rates};
  Upkeep upkeep{options, broker.tunable_, catalog, registration, retention};
  Scraper scraper{options, catalog, members, producers, coordinator, gauges, surveyor, rates};
  Console console{options, identity.advertised, catalog, *store, queries, gauges, surveyor, rates};
  /// Each request from the HTTP port holds a unit, and a stop takes them all.
  Semaphore visits{INT32_MAX};
};

void Broker::Parts::register_handlers(CoreId core) {
  protocol::Router& router = server->router(core);
  if (options.access.enabled) router.guard_with(doormen.of(core));
  user_admin.register_with(router);
  sends.of(core).register_with(router);
  retries.register_with(router);
  scheduler.register_with(router);
  recalls.register_with(router);
  transactions.register_with(router);
  consumption.register_with(router, core);
  pop_requests.of(core).register_with(router);
  assignments.register_with(router);
  queries.register_with(router);
  replies.register_with(router, core);
  spent_queues.register_with(router);
  replication.register_with(router);
  topic_admin.register_with(router);
  group_admin.register_with(router);
  runtime_info.register_with(router);
  queue_admin.register_with(router);
  progress_admin.register_with(router);
  client_admin.register_with(router);
  relays.register_with(router);
  upkeep.register_with(router);
}

Task<Result<void>> Broker::Parts::start(access::FirstAccounts accounts) {
  for (CoreId core = 0; core < core_count(); ++core) register_handlers(core);
  consumption.inspect_leases_with(leasing);
  const bool is_master = store->is_leading();
  Result<void> done = co_await users.start(std::move(accounts));
  // A master's appends may wait for its slaves, and a follower may be promoted at any moment.
  if (done && is_master) done = co_await replication.start();
  if (done) done = co_await catalog.load();
  if (done) done = co_await consumption.start();
  if (done) co_await queries.start();
  if (done) done = co_await coordinator.start();
  if (done) done = co_await scheduler.start();
  if (done) co_await retention.start();
  if (done) done = co_await consumption.collect_from_slaves(identity.advertised);
  if (done) done = co_await request_modes.load();
  if (done) co_await leasing.start();
  if (done && !is_master) done = co_await replication.start();
  if (is_master) standing.become_master(now());
  if (done) done = server->listen();
  if (!done) co_return done;
  rates.start();
  registration.start();
  co_await registration.settle();
  co_return {};
}

Task<Result<void>> Broker::Parts::lead(std::int64_t epoch, Instant locks_from) {
  auto done = co_await catalog.lead();
  if (done) done = co_await consumption.lead();
  if (done) done = co_await coordinator.lead();
  if (done) done = co_await scheduler.lead();
  if (!done) co_return done;
  co_await leasing.lead();
  standing.become_master(locks_from);
  registration.lead(epoch);
  co_return {};
}

/// Goes through every step whatever fails, and yields the deepest failure.
Task<Result<void>> Broker::Parts::stop() {
  co_await replication.retire();
  co_await registration.stop();
  co_await store->end_mending();
  co_await server->stop();
  std::ignore = co_await visits.acquire(visits.capacity());
  co_await rates.stop();
  co_await sends.call_all(&Sends::drain);
  co_await leasing.stop();
  co_await await_all_posts();
  co_await members.stop();
  co_await retention.stop();

  Result<void> outcome;
  const auto note = [&outcome](Result<void> step) {
    if (!step) outcome = std::move(step);
  };
  co_await replies.stop();
  note(co_await scheduler.stop());
  note(co_await coordinator.stop());
  note(co_await consumption.stop());
  note(unless_out_of_space(co_await catalog.stop()));
  co_await queries.stop();
  co_await replication.stop();
  note(co_await store->close());
  co_await await_all_posts();
  co_return outcome;
}

Broker::Broker(const Options& options, protocol::Tunable& tunable, std::function<void()> on_failure)
    : options_(options), tunable_(tunable), on_failure_(std::move(on_failure)) {}
Broker::~Broker() = default;

Task<Result<std::unique_ptr<Broker>>> Broker::start(Options& options, protocol::Tunable& tunable,
                                                    std::function<void()> on_failure) {
  RAMJET_ASSERT(this_core() == catalog_core);
  options.store.follows = options.replication.follows();
  options.store.waits_for_replicas = options.replication.waits_for_replicas();
  std::unique_ptr<Broker> broker(new Broker(options, tunable, std::move(on_failure)));

  Semaphore::Permit alone = co_await broker->changing_.acquire();
  const auto opened = co_await broker->open();
  alone = {};
  if (opened) co_return std::move(broker);
  co_await broker->restarting_.drain();
  co_return pass_on(opened);
}

Task<Result<void>> Broker::stop() {
  is_stopping_ = true;
  co_await restarting_.drain();
  co_return parts_ != nullptr ? co_await close() : last_restart_;
}

Task<Result<void>> Broker::check_readiness() {
  if (!is_open_) co_return fail(std::errc::resource_unavailable_try_again, "{}", starting_over);
  const Semaphore::Permit visit = co_await parts_->visits.acquire();
  co_return co_await parts_->gauges.check_readiness();
}

Task<void> Broker::write_metrics(Exposition& out) {
  if (!is_open_) co_return;
  const Semaphore::Permit visit = co_await parts_->visits.acquire();
  co_await parts_->scraper.write_to(out);
}

std::optional<http::Response> Broker::turn_away(const http::Request& visitor) {
  if (!is_open_) return http::Response{503, fmt::format("{}\n", starting_over)};
  return parts_->doormen.local().turn_away(visitor);
}

Task<http::Response> Broker::answer(const http::Request& request) {
  if (!is_open_) co_return {503, fmt::format("{}\n", starting_over)};
  const Semaphore::Permit visit = co_await parts_->visits.acquire();
  co_return co_await parts_->console.answer(request);
}

Task<Result<void>> Broker::open() {
  // A taken port should not wait for a long recovery to be reported.
  auto ports = co_await bind_ports(options_);
  if (!ports) co_return pass_on(ports);
  auto done = co_await check_for_obstacles(options_);
  if (done) done = co_await check_store_suits_role(options_.store, options_.replication.role);
  auto accounts = done ? co_await access::find_first_accounts(options_) : pass_on(done);
  if (!accounts) co_return pass_on(accounts);
  auto store =
      co_await store::Store::open(host_disk(), options_.store, on_failure_, topic_names_in);
  if (!store) co_return pass_on(store);

  Identity identity = co_await find_identity(options_);
  advertised_ = identity.advertised;
  parts_ =
      std::make_unique<Parts>(*this, std::move(identity), std::move(*ports), std::move(*store));
  done = co_await parts_->start(std::move(*accounts));
  is_open_ = done.has_value();
  if (!done) std::ignore = co_await close();
  co_return done;
}

Task<Result<void>> Broker::close() {
  is_open_ = false;
  auto stopped = co_await parts_->stop();
  parts_.reset();
  co_return stopped;
}

void Broker::start_over() {
  if (!is_stopping_ && !std::exchange(is_due_to_restart_, true)) restarting_.spawn(restart());
}

Task<void> Broker::restart() {
  // The part that asked for this is not to be stopped from within its own call.
  co_await next_turn();
  const Semaphore::Permit alone = co_await changing_.acquire();
  if (parts_ == nullptr) co_return;
  log::info("starting over as a replica");
  last_restart_ = co_await close();
  is_due_to_restart_ = false;
  if (last_restart_ && !is_stopping_) last_restart_ = co_await open();
  if (!last_restart_) on_failure_();
}

}  // namespace ramjet::broker
