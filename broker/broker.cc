#include "broker/broker.h"

#include "broker/admin/group_admin.h"
#include "broker/admin/runtime_info.h"
#include "broker/admin/topic_admin.h"
#include "broker/consume/consumption.h"
#include "broker/identity.h"
#include "broker/migration/obstacles.h"
#include "broker/produce/sends.h"
#include "broker/query/queries.h"
#include "broker/registration/registration.h"
#include "broker/reply/replies.h"
#include "broker/retention/retention.h"
#include "broker/schedule/recalls.h"
#include "broker/schedule/scheduler.h"
#include "broker/transaction/transactions.h"
#include "protocol/server.h"

namespace ramjet::broker {
namespace {

constexpr std::uint16_t vip_port_distance = 2;

/// From this many cores up, the writer's core serves no connections.
constexpr unsigned cores_for_a_lone_writer = 8;

Task<Result<std::unique_ptr<protocol::Server>>> bind_ports(const Options& options) {
  const unsigned cores = core_count() - (core_count() >= cores_for_a_lone_writer ? 1 : 0);
  auto server = std::make_unique<protocol::Server>(
      cores, protocol::ConnectionOptions{.idle_timeout = options.client_timeout});
  if (const auto bound = co_await server->bind(options.listen); !bound) co_return pass_on(bound);
  const Endpoint vip{options.listen.host,
                     static_cast<std::uint16_t>(options.listen.port - vip_port_distance)};
  if (const auto bound = co_await server->bind(vip); !bound)
    co_return pass_on(bound, "for the VIP channel");
  co_return std::move(server);
}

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

/// For the saving of what the log holds too.
Result<void> unless_out_of_space(Result<void> saved) {
  if (saved || !is_out_of_space(saved.error())) return saved;
  log::warn("the next start will catch up from the log: {}", saved.error().message);
  return {};
}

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
struct Broker::Parts {
  Task<Result<void>> start();
  Task<Result<void>> stop();

  const Options options;
  const Identity identity;
  const std::unique_ptr<protocol::Server> server;
  const std::unique_ptr<store::Store> store;

  Catalog catalog{options, *store, identity.store_host};
  Members members{options.client_timeout, catalog, *server};
  Producers producers{options.client_timeout};
  Registration registration{options, identity.advertised, catalog};

  Consumption consumption{options, catalog, members, producers, *store, *server};
  Retries retries{options, identity.store_host, catalog, *store, consumption.lock_holders()};
  PerCore<HalfQuota> half_quotas{};
  PerCore<Sends> sends{[this](CoreId core) {
    return Sends(options, identity.store_host, catalog, *store, retries, half_quotas.of(core),
                 core);
  }};

  Scheduler scheduler{options, catalog, *store, identity.store_host};
  Recalls recalls{options, identity.store_host, catalog, *store};
  Coordinator coordinator{options, identity.store_host, catalog, *store, producers,
                          *server, half_quotas};
  Transactions transactions{catalog, *store, coordinator};
  Queries queries{options, catalog, *store};
  Replies replies{options, identity.store_host, catalog, producers, *store, *server};
  Dependants dependants{catalog, scheduler, coordinator, queries, consumption.offsets()};
  Retention retention{options.store.retention, catalog, *store, dependants};

  TopicAdmin topic_admin{options, catalog, consumption.offsets(), registration};
  GroupAdmin group_admin{catalog, consumption.offsets()};
  RuntimeInfo runtime_info{*store};
};

Task<Result<void>> Broker::Parts::start() {
  for (CoreId core = 0; core < core_count(); ++core) {
    protocol::Router& router = server->router(core);
    sends.of(core).register_with(router);
    retries.register_with(router);
    recalls.register_with(router);
    transactions.register_with(router);
    consumption.register_with(router, core);
    queries.register_with(router);
    replies.register_with(router, core);
    topic_admin.register_with(router);
    group_admin.register_with(router);
    runtime_info.register_with(router);
  }

  auto done = co_await catalog.load();
  if (done) done = co_await consumption.start();
  if (done) done = co_await queries.start();
  if (done) done = co_await coordinator.start();
  if (done) done = co_await scheduler.start();
  if (done) co_await retention.start();
  if (done) done = server->listen();
  if (!done) co_return done;
  registration.start();
  co_await registration.settle();
  co_return {};
}

/// Goes through every step whatever fails, and yields the deepest failure.
Task<Result<void>> Broker::Parts::stop() {
  co_await registration.stop();
  co_await store->end_mending();
  co_await server->stop();
  co_await sends.call_all(&Sends::drain);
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
  note(co_await queries.stop());
  note(co_await store->close());
  co_await await_all_posts();
  co_return outcome;
}

Broker::Broker(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Broker::~Broker() = default;

Task<Result<std::unique_ptr<Broker>>> Broker::start(Options options,
                                                    std::function<void()> on_failure) {
  RAMJET_ASSERT(this_core() == catalog_core);
  // A taken port should not wait for a long recovery to be reported.
  auto server = co_await bind_ports(options);
  if (!server) co_return pass_on(server);
  if (const auto clear = co_await check_for_obstacles(options); !clear) co_return pass_on(clear);
  auto store = co_await store::Store::open(host_disk(), options.store, std::move(on_failure),
                                           topic_names_in);
  if (!store) co_return pass_on(store);

  Identity identity = co_await find_identity(options);
  std::unique_ptr<Parts> parts(
      new Parts{std::move(options), std::move(identity), std::move(*server), std::move(*store)});
  if (const auto started = co_await parts->start(); !started) {
    std::ignore = co_await parts->stop();
    co_return pass_on(started);
  }
  co_return std::unique_ptr<Broker>(new Broker(std::move(parts)));
}

Task<Result<void>> Broker::stop() { co_return co_await parts_->stop(); }

const Endpoint& Broker::advertised() const { return parts_->identity.advertised; }

}  // namespace ramjet::broker
