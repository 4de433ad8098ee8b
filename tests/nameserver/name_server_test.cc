#include "nameserver/name_server.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "nameserver/settings.h"
#include "protocol/bodies/registration.h"
#include "protocol/bodies/routes.h"
#include "protocol/client.h"
#include "protocol/record.h"
#include "tests/support/machine.h"

namespace ramjet::nameserver {
namespace {

using namespace protocol;
using Names = std::vector<std::string>;
using Addresses = std::map<std::int64_t, std::string>;

constexpr Duration patience = 120s;

/// A name server, and connections to it. Requests go over the first unless one is named.
class Fixture {
 public:
  Task<void> start() {
    server_.emplace(options);
    REQUIRE(co_await server_->start());
    co_await connect();
  }

  Task<void> stop() {
    for (const auto& client : clients_) co_await client->close();
    clients_.clear();
    co_await server_->stop();
    server_.reset();
  }

  Task<Client*> connect() {
    auto client = co_await Client::connect(address(), patience, {});
    co_return clients_.emplace_back(std::move(client).value()).get();
  }

  Endpoint address() const { return server_->address(); }

  template <typename Request>
  Task<Result<typename Request::Response>> call(Request request, Client* client = nullptr) {
    if (client == nullptr) client = clients_.front().get();
    co_return co_await client->connection().call(std::move(request), patience);
  }

  template <typename Request>
  Task<ResponseCode> code_of(Request request) {
    const auto response = co_await call(std::move(request));
    co_return response ? ResponseCode::success : response_code_of(response.error());
  }

  template <typename Request>
  Task<typename Request::Response> must(Request request, Client* client = nullptr) {
    auto response = co_await call(std::move(request), client);
    REQUIRE((response ? "" : response.error().message) == "");
    co_return std::move(*response);
  }

  /// An empty route stands for topic_not_exist.
  Task<Route> route(std::string topic) {
    const auto response = co_await call(GetRouteRequest{.topic = std::move(topic)});
    if (response) co_return parse_route(response->body).value();
    CHECK(response.error().code == ResponseCode::topic_not_exist);
    co_return Route{};
  }

  Task<std::int32_t> permission_of(std::string topic) {
    co_return (co_await route(std::move(topic))).queues.at(0).permission;
  }

  template <typename Request>
  Task<Names> list(Request request) {
    co_return parse_topic_list((co_await must(std::move(request))).body).value().topics;
  }

  Task<Addresses> members(std::string name) {
    const auto response = co_await must(GetMemberGroupRequest{.broker_name = std::move(name)});
    co_return parse_member_group(response.body).value().addresses;
  }

  Task<void> await_member_count(std::string name, std::size_t count) {
    const Instant deadline = now() + patience;
    while ((co_await members(name)).size() != count) {
      REQUIRE(now() < deadline);
      co_await sleep_for(1ms);
    }
  }

  test::ScratchDirectory directory;
  Options options{.listen = {"127.0.0.1", 0}, .kv_file = directory / "namesrv/kvConfig.json"};

 private:
  std::optional<NameServer> server_;
  std::vector<std::unique_ptr<Client>> clients_;
};

struct Broker {
  std::string cluster = "c";
  std::string name = "a";
  std::int64_t id = 0;
  std::string address = "a0:1";
  DataVersion version;
  std::vector<TopicConfig> topics = {{.name = "t"}, {.name = "u"}};
  std::optional<bool> acting_master = false;
  std::string zone;
  std::optional<std::int64_t> timeout_ms;
  bool compressed = false;
};

RegisterBrokerRequest registration(const Broker& broker) {
  const std::string body =
      encode_registration({.version = broker.version, .topics = broker.topics}, broker.compressed);
  return {.cluster = broker.cluster,
          .broker_name = broker.name,
          .broker_address = broker.address,
          .broker_id = broker.id,
          .ha_address = "ha-" + broker.address,
          .heartbeat_timeout_ms = broker.timeout_ms,
          .enable_acting_master = broker.acting_master,
          .zone = broker.zone,
          .compressed = broker.compressed,
          .body_crc = static_cast<std::int32_t>(masked_crc(body)),
          .body = body};
}

UnregisterBrokerRequest leaving(const Broker& broker) {
  return {broker.cluster, broker.name, broker.address, broker.id};
}

ASYNC_TEST_CASE("a route names every broker that has the topic, however it registered") {
  Fixture f;
  co_await f.start();
  CHECK(co_await f.route("t") == Route{});
  co_await f.must(registration({.topics = {{.name = "t", .read_queues = 4}, {.name = "u"}}}));
  co_await f.must(
      registration({.cluster = "d", .name = "b", .address = "b0:1", .compressed = true}));

  const BrokerData a{.cluster = "c", .name = "a", .addresses = {{0, "a0:1"}}};
  const BrokerData b{.cluster = "d", .name = "b", .addresses = {{0, "b0:1"}}};
  CHECK(co_await f.route("t") ==
        Route{.brokers = {a, b}, .queues = {{"a", 4, 16, 6, 0}, {"b", 16, 16, 6, 0}}});
  CHECK(parse_cluster_info((co_await f.must(GetClusterInfoRequest{})).body) ==
        ClusterInfo{{{"a", a}, {"b", b}}, {{"c", {"a"}}, {"d", {"b"}}}});
  co_await f.stop();
}

ASYNC_TEST_CASE("clients before 4.9.4 get bare broker ids, unless they ask for standard JSON") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({}));
  Client* const client = co_await f.connect();
  std::vector<bool> bare;
  Condition answered;
  client->router().on_response([&](const Frame& frame) {
    bare.push_back(frame.body.find("{0:") != std::string_view::npos);
    answered.notify_all();
  });
  for (const auto& [version, standard] : {std::pair{400, "false"}, {400, "true"}, {401, "false"}}) {
    FrameWriter writer(client->connection().output(), {.code = 105, .version = version});
    writer.add_text("topic", "t");
    writer.add_text("acceptStandardJsonOnly", standard);
    writer.finish(0);
    co_await answered.wait();
  }
  CHECK(bare == std::vector{true, false, false});
  co_await f.stop();
}

ASYNC_TEST_CASE("a bad registration is refused and leaves no trace") {
  Fixture f;
  co_await f.start();
  RegisterBrokerRequest damaged = registration({});
  damaged.body.back() = ' ';
  CHECK(co_await f.code_of(damaged) == ResponseCode::system_error);
  damaged.body_crc = 0;
  CHECK(co_await f.code_of(damaged) == ResponseCode::invalid_parameter);
  CHECK(co_await f.code_of(registration({.topics = {{.name = "lone"}}})) ==
        ResponseCode::system_error);
  for (const Broker& broker :
       {Broker{.address = ""}, Broker{.id = -1},
        Broker{.topics = {{.name = "t"}, {.name = std::string(256, 'x')}}}}) {
    CHECK(co_await f.code_of(registration(broker)) == ResponseCode::invalid_parameter);
  }
  CHECK(parse_cluster_info((co_await f.must(GetClusterInfoRequest{})).body) == ClusterInfo{});
  co_await f.stop();
}

ASYNC_TEST_CASE("the parts of a split registration add up, even under one version") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({}));
  co_await f.must(registration({.version = {1}, .topics = {{.name = "v"}}}));
  co_await f.must(registration({.version = {1}, .topics = {{.name = "t", .permission = 4}}}));
  CHECK(co_await f.list(ListTopicsRequest{}) == Names{"t", "u", "v"});
  CHECK(co_await f.permission_of("t") == 4);
  co_await f.stop();
}

ASYNC_TEST_CASE("a wiped write permission returns when it is added, or with a new version") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({}));
  CHECK((co_await f.must(WipeWritePermissionRequest{"other"})).topic_count == 0);
  CHECK((co_await f.must(WipeWritePermissionRequest{"a"})).topic_count == 2);
  co_await f.must(registration({}));
  CHECK(co_await f.permission_of("t") == 4);
  CHECK((co_await f.must(AddWritePermissionRequest{"a"})).topic_count == 2);
  CHECK(co_await f.permission_of("t") == 6);

  co_await f.must(WipeWritePermissionRequest{"a"});
  co_await f.must(registration({.version = {1}}));
  CHECK(co_await f.permission_of("t") == 6);
  co_await f.stop();
}

ASYNC_TEST_CASE("a broker can ask whether its version is the registered one") {
  Fixture f;
  co_await f.start();
  const DataVersion version{3, 1, 99};
  QueryDataVersionRequest query{.cluster = "c", .broker_address = "a0:1", .body = to_json(version)};
  CHECK((co_await f.must(query)).changed);
  co_await f.must(registration({.version = version}));
  CHECK_FALSE((co_await f.must(query)).changed);

  query.body = to_json(DataVersion{4, 1, 99});
  const auto response = co_await f.must(query);
  CHECK(response.changed);
  CHECK(parse_data_version(response.body) == version);
  co_await f.stop();
}

ASYNC_TEST_CASE("a slave learns its master, and speaks for the group only without it") {
  Fixture f;
  co_await f.start();
  Broker slave{.id = 1, .address = "a1:1", .topics = {{.name = "s"}, {.name = "t"}}};
  CHECK((co_await f.must(registration({}))).master_address.empty());
  const auto response = co_await f.must(registration(slave));
  CHECK(response.master_address == "a0:1");
  CHECK(response.master_ha_address == "ha-a0:1");
  CHECK(co_await f.members("a") == Addresses{{0, "a0:1"}, {1, "a1:1"}});
  CHECK(co_await f.list(ListTopicsRequest{}) == Names{"t", "u"});

  co_await f.must(leaving({}));
  slave.acting_master.reset();
  CHECK((co_await f.must(registration(slave))).master_address.empty());
  CHECK(co_await f.list(ListTopicsRequest{}) == Names{"t", "u"});
  CHECK(co_await f.permission_of("t") == 6);

  slave.acting_master = true;
  co_await f.must(registration(slave));
  CHECK(co_await f.list(ListTopicsRequest{}) == Names{"s", "t", "u"});
  CHECK(co_await f.permission_of("t") == 4);

  co_await f.must(leaving(slave));
  CHECK(co_await f.route("t") == Route{});
  co_await f.stop();
}

ASYNC_TEST_CASE("a slave that asks for its master with no topics changes no route") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({.id = 1, .address = "a1:1"}));
  const Broker asking{.id = 1, .address = "a1:1", .topics = {}};
  const Route before = co_await f.route("t");
  CHECK((co_await f.must(registration(asking))).master_address.empty());
  CHECK(co_await f.route("t") == before);
  CHECK(before.queues.size() == 1);

  co_await f.must(registration({}));
  CHECK((co_await f.must(registration(asking))).master_ha_address == "ha-a0:1");
  co_await f.stop();
}

ASYNC_TEST_CASE("a promoted slave has one id, and the deposed master cannot displace it") {
  Fixture f;
  co_await f.start();
  Client* const old_master = co_await f.connect();
  co_await f.must(registration({.version = {.state_version = 1}}), old_master);
  co_await f.must(registration({.id = 1, .address = "a1:1"}));
  co_await f.must(registration({.address = "a1:1", .version = {.state_version = 2}}));
  CHECK(co_await f.members("a") == Addresses{{0, "a1:1"}});

  co_await f.must(registration({.version = {.state_version = 1}}), old_master);
  co_await f.must(leaving({}), old_master);
  CHECK(co_await f.members("a") == Addresses{{0, "a1:1"}});
  co_await f.stop();
}

ASYNC_TEST_CASE("a closed connection takes its brokers along, but not one that has reconnected") {
  Fixture f;
  co_await f.start();
  Client* const first = co_await f.connect();
  co_await f.must(registration({}), first);
  co_await f.must(registration({.name = "b", .address = "b0:1"}), first);
  co_await f.must(registration({}));

  co_await first->close();
  co_await f.await_member_count("b", 0);
  CHECK(co_await f.members("a") == Addresses{{0, "a0:1"}});
  co_await f.stop();
}

ASYNC_TEST_CASE("an unregistration never overtakes the registration before it") {
  Fixture f;
  co_await f.start();
  Client* const client = co_await f.connect();
  client->connection().send_one_way(registration({}));
  co_await f.must(leaving({}), client);
  co_await f.must(registration({.name = "b", .address = "b0:1"}));
  CHECK((co_await f.members("a")).empty());
  co_await f.stop();
}

ASYNC_TEST_CASE("a silent broker is dropped and disconnected, by its own timeout if it has one") {
  Fixture f;
  f.options.broker_timeout = 20ms;
  co_await f.start();
  co_await f.must(registration({.timeout_ms = INT64_MAX}));
  Client* const silent = co_await f.connect();
  silent->connection().send_one_way(registration({.name = "b", .address = "b0:1"}));
  const Instant deadline = now() + patience;
  while (silent->connection().is_open() && now() < deadline) co_await sleep_for(1ms);
  CHECK_FALSE(silent->connection().is_open());
  CHECK((co_await f.members("b")).empty());
  CHECK((co_await f.members("a")).size() == 1);
  co_await f.stop();
}

ASYNC_TEST_CASE("a topic is registered for known brokers, and deleted by cluster or everywhere") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({}));
  const RegisterTopicRequest add{"v",
                                 to_json(Route{.queues = {{"a", 1, 2, 6}, {"b", 3, 4, 6}}}, true)};
  CHECK(co_await f.code_of(add) == ResponseCode::system_error);
  CHECK(co_await f.route("v") == Route{});

  co_await f.must(registration({.cluster = "d", .name = "b", .address = "b0:1"}));
  co_await f.must(add);
  CHECK((co_await f.route("v")).queues.size() == 2);
  co_await f.must(DeleteRouteRequest{"v", "c"});
  CHECK((co_await f.route("v")).queues == std::vector<QueueData>{{"b", 3, 4, 6}});
  co_await f.must(DeleteRouteRequest{.topic = "t"});
  CHECK(co_await f.list(ListTopicsRequest{}) == Names{"u", "v"});
  co_await f.stop();
}

ASYNC_TEST_CASE("topics are listed by cluster and by unit flags") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({}));
  co_await f.must(registration({.cluster = "d",
                                .name = "b",
                                .address = "b0:1",
                                .topics = {{.name = "x", .sys_flag = 1},
                                           {.name = "y", .sys_flag = 2},
                                           {.name = "z", .sys_flag = 3}}}));
  CHECK(co_await f.list(ListClusterTopicsRequest{"c"}) == Names{"t", "u"});
  CHECK(co_await f.list(ListUnitTopicsRequest{}) == Names{"x", "z"});
  CHECK(co_await f.list(ListUnitSubscribedTopicsRequest{}) == Names{"y", "z"});
  CHECK(co_await f.list(ListUnitSubscribedNonUnitTopicsRequest{}) == Names{"y"});
  CHECK(parse_topic_list((co_await f.must(ListSystemTopicsRequest{})).body) ==
        TopicList{{"a", "b", "c", "d"}, "a0:1"});
  co_await f.stop();
}

ASYNC_TEST_CASE("zone mode keeps that zone's brokers and those with no master") {
  Fixture f;
  co_await f.start();
  co_await f.must(registration({.zone = "east"}));
  co_await f.must(registration({.name = "b", .address = "b0:1", .zone = "west"}));
  co_await f.must(registration({.name = "c", .id = 1, .address = "c1:1", .zone = "west"}));
  for (const bool zone_mode : {false, true}) {
    const auto response =
        co_await f.must(GetRouteRequest{.topic = "t", .zone_mode = zone_mode, .zone = "EAST"});
    const Route route = parse_route(response.body).value();
    Names names;
    for (const QueueData& queues : route.queues) names.push_back(queues.broker_name);
    CHECK(names == (zone_mode ? Names{"a", "c"} : Names{"a", "b", "c"}));
    CHECK(route.brokers.size() == names.size());
  }
  co_await f.stop();
}

ASYNC_TEST_CASE("a topic list too large for a frame gets an error, and routes still work") {
  Fixture f;
  co_await f.start();
  Broker broker{.topics = {}, .compressed = true};
  for (int index = 0; index < 66'000; ++index) {
    broker.topics.push_back({.name = fmt::format("{:x>255}", index)});
  }
  co_await f.must(registration(broker));
  CHECK(co_await f.code_of(ListTopicsRequest{}) == ResponseCode::system_error);
  CHECK(co_await f.permission_of(broker.topics.back().name) == 6);
  co_await f.stop();
}

ASYNC_TEST_CASE("settings survive a restart, and so does their deletion") {
  Fixture f;
  co_await f.start();
  CHECK(co_await f.code_of(ListSettingsRequest{"n"}) == ResponseCode::query_not_found);
  Client* const other = co_await f.connect();
  other->connection().send_one_way(PutSettingRequest{"n", "gone", "x"});
  other->connection().send_one_way(PutSettingRequest{"n", "k", "é\"\n"});
  co_await f.must(DeleteSettingRequest{"n", "gone"}, other);
  co_await f.stop();

  co_await f.start();
  CHECK((co_await f.must(GetSettingRequest{"n", "k"})).value == "é\"\n");
  CHECK(co_await f.code_of(GetSettingRequest{"n", "gone"}) == ResponseCode::query_not_found);
  CHECK((co_await f.must(ListSettingsRequest{"n"})).body == R"({"table":{"k":"é\"\u000a"}})");
  co_await f.stop();
}

ASYNC_TEST_CASE("a setting that is too large, or cannot be saved, changes nothing") {
  Fixture f;
  co_await f.start();
  co_await f.must(PutSettingRequest{"n", "k", "old"});
  CHECK(co_await f.code_of(PutSettingRequest{"n", "k", std::string(max_settings_bytes, 'x')}) ==
        ResponseCode::invalid_parameter);
  CHECK(co_await f.code_of(PutSettingRequest{"m", "$ref", "x"}) == ResponseCode::invalid_parameter);

  std::filesystem::remove_all(f.directory / "namesrv");
  std::ofstream(f.directory / "namesrv") << "not a directory";
  CHECK(co_await f.code_of(PutSettingRequest{"n", "k", "new"}) == ResponseCode::system_error);
  CHECK((co_await f.must(GetSettingRequest{"n", "k"})).value == "old");
  co_await f.stop();
}

ASYNC_TEST_CASE("order topic settings go to brokers always, and into routes only by option") {
  for (const bool order_topics : {false, true}) {
    Fixture f;
    f.options.order_topics = order_topics;
    co_await f.start();
    CHECK((co_await f.must(registration({}))).body.empty());
    co_await f.must(PutSettingRequest{"ORDER_TOPIC_CONFIG", "t", "a:8"});
    CHECK((co_await f.must(registration({}))).body == R"({"table":{"t":"a:8"}})");
    CHECK(((co_await f.route("t")).order_topic_conf == "a:8") == order_topics);
    co_await f.stop();
  }
}

ASYNC_TEST_CASE("a damaged settings file or a taken port stops the start, and is named") {
  Fixture f;
  co_await f.start();
  NameServer same_port({.listen = f.address(), .kv_file = f.options.kv_file});
  CHECK((co_await same_port.start()).error().message.find(f.address().text()) != std::string::npos);

  std::ofstream(f.directory / "torn.json") << R"({"configTable":{"n":)";
  NameServer torn({.listen = {"127.0.0.1", 0}, .kv_file = f.directory / "torn.json"});
  CHECK((co_await torn.start()).error().message.starts_with(f.directory / "torn.json"));
  co_await f.stop();
}

}  // namespace
}  // namespace ramjet::nameserver
