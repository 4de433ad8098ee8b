#include <doctest/doctest.h>

#include <atomic>
#include <deque>
#include <future>
#include <set>
#include <thread>

#include "protocol/client.h"
#include "protocol/server.h"
#include "tests/support/blocking_client.h"
#include "tests/support/eventually.h"
#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet::protocol {
namespace {

using test::BlockingClient;
using test::contains;
using test::eventually;
using test::patience;

template <int number>
struct Plain {
  static constexpr RequestCode code{number};
  using Response = BodyResponse;

  std::string body;
};

using Echo = Plain<9001>;
/// An echo that waits until the test releases it.
using Parked = Plain<9002>;
/// Has the server send its client an Echo, and is answered with the outcome.
using CallBack = Plain<9003>;
using WhichCore = Plain<9004>;
using Unknown = Plain<9005>;
/// Takes longer than it takes to arrive.
using Slow = Plain<9007>;

/// Is answered with that much noise.
struct Fetch {
  static constexpr RequestCode code{9006};
  using Response = Empty;

  std::int32_t size = 0;

  static constexpr auto fields() { return std::tuple{required("size", &Fetch::size)}; }
};

/// One for all cores.
struct Service {
  Result<BodyResponse> handle(Echo request) {
    ++served;
    return BodyResponse{std::move(request.body)};
  }

  Task<Result<BodyResponse>> handle(Parked request) {
    ++parked;
    while (!released) co_await sleep_for(20ms);
    co_return BodyResponse{std::move(request.body)};
  }

  Task<Result<BodyResponse>> handle(const Caller& caller, CallBack request) {
    co_return co_await caller.connection().call(Echo{std::move(request.body)}, patience);
  }

  /// For one connection.
  Task<Result<BodyResponse>> handle(Slow) {
    most_at_once = std::max(most_at_once.load(), ++parked);
    co_await sleep_for(100ms);
    --parked;
    ++served;
    co_return BodyResponse{};
  }

  Result<BodyResponse> handle(WhichCore) { return BodyResponse{std::to_string(this_core())}; }

  Task<void> handle(const Caller& caller, Fetch request) {
    auto permit = co_await caller.connection().reserve_body_bytes(request.size);
    ++served;
    caller.reply_with_body(Empty{}, "", Buffer(test::noise(request.size)), std::move(permit));
  }

  std::atomic<int> served = 0;
  std::atomic<int> parked = 0;
  std::atomic<int> most_at_once = 0;
  std::atomic<int> closed = 0;
  std::atomic<bool> released = false;
};

Task<std::uint16_t> start(Server& server, Service& service) {
  for (CoreId core = 0; core < core_count(); ++core) {
    Router& router = server.router(core);
    router.add<Echo>(service);
    router.add<Parked>(service);
    router.add<CallBack>(service);
    router.add<WhichCore>(service);
    router.add<Fetch>(service);
    router.add<Slow>(service);
    router.on_close([&](ConnectionId) { ++service.closed; });
  }
  const SocketAddress address = (co_await server.bind({"127.0.0.1", 0})).value();
  REQUIRE(server.listen());
  co_return address.port();
}

/// A server on a runtime of its own, for clients that block.
class Served : public Service {
 public:
  explicit Served(ConnectionOptions options = {}, std::size_t buffer_bytes = 256_MiB)
      : runtime_([this, options, buffer_bytes] { test::run(serve(options, buffer_bytes)); }),
        port(listening_.get_future().get()) {}
  ~Served() {
    released = true;
    stop();
  }

  void stop() { stopping_ = true; }

 private:
  Task<void> serve(ConnectionOptions options, std::size_t buffer_bytes) {
    Server server(core_count(), {}, options, buffer_bytes);
    listening_.set_value(co_await start(server, *this));
    while (!stopping_) co_await sleep_for(1ms);
    co_await server.stop();
  }

  std::promise<std::uint16_t> listening_;
  std::atomic<bool> stopping_ = false;
  std::jthread runtime_;

 public:
  const std::uint16_t port;
};

TEST_CASE(
    "one-way requests that come faster than they are served are slowed, and none is dropped") {
  const Served server;
  BlockingClient client(server.port);
  for (int i = 0; i < 80; ++i) client.send_one_way(Slow{std::string(1_MiB, 'x')});
  CHECK(eventually([&] { return server.served == 80; }));
  CHECK(server.most_at_once <= 8);
}

TEST_CASE("one-way requests that are stuck do not hold up a connection for good") {
  const Served server;
  BlockingClient client(server.port);
  for (int i = 0; i < 12; ++i) client.send_one_way(Parked{std::string(1_MiB, 'x')});
  CHECK(client.call(Echo{"behind them"}).body == "behind them");
  CHECK(server.parked == 12);
}

TEST_CASE("a frame may be cut at any byte, and is answered in its own encoding") {
  const Served server;
  for (const Encoding encoding : {Encoding::json, Encoding::binary}) {
    BlockingClient client(server.port, encoding);
    for (std::size_t cut = 1;; ++cut) {
      const std::string whole(client.frame_of(Echo{"whole"}).view());
      const std::string split(client.frame_of(Echo{"split"}).view());
      if (cut == split.size()) break;
      // The first reply proves that the server has read up to the cut.
      client.send_bytes(whole + split.substr(0, cut));
      CHECK(client.next_reply()->frame().body == "whole");
      client.send_bytes(split.substr(cut));
      const Reply reply = client.reply_to(client.last_opaque());
      CHECK(reply.frame().body == "split");
      CHECK(reply.frame().header.encoding == encoding);
    }
  }
}

TEST_CASE("pipelined frames of every size, up to the limit, come back whole and in order") {
  const Served server;
  BlockingClient client(server.port);
  std::vector<std::string> bodies;
  for (std::size_t size = max_body_bytes; size > 0; size /= 3) bodies.push_back(test::noise(size));
  for (std::size_t size = 0; size < 1200; size += 3) bodies.push_back(test::noise(size, size));
  for (const std::string& body : bodies) client.start(Echo{body});
  for (const std::string& body : bodies) CHECK((client.next_reply()->frame().body == body));
}

TEST_CASE("a one-way request is served and never answered, even when it is refused") {
  const Served server;
  BlockingClient client(server.port);
  client.send_one_way(Echo{});
  client.send_one_way(Unknown{});
  client.send_one_way(Fetch{10});
  CHECK(client.call(Echo{"two-way"}).body == "two-way");
  CHECK(server.served == 3);
  CHECK(client.replies_held() == 0);
}

TEST_CASE("an unknown code or a missing field is refused by name, and the connection lives on") {
  const Served server;
  BlockingClient client(server.port);
  const Reply unknown = client.exchange(Unknown{});
  CHECK(unknown.code() == ResponseCode::request_code_not_supported);
  CHECK(contains(unknown.frame().header.remark, "9005"));
  const Reply incomplete = client.exchange(Echo{}, Fetch::code);
  CHECK(incomplete.code() == ResponseCode::invalid_parameter);
  CHECK(contains(incomplete.frame().header.remark, "size"));
}

TEST_CASE("a malformed frame closes its connection, after the replies to those before it") {
  const Served server;
  BlockingClient client(server.port);
  client.send_bytes(std::string(client.frame_of(Echo{"good"}).view()) + std::string(4000, '\xff'));
  CHECK(client.next_reply()->frame().body == "good");
  CHECK_FALSE(client.next_reply());
  CHECK(server.closed == 1);
}

TEST_CASE("connections are dealt to every core") {
  const Served server;
  const unsigned cores = test::runtime_options().cores;
  std::set<std::string> seen;
  for (unsigned i = 0; i < cores; ++i)
    seen.insert(BlockingClient(server.port).call(WhichCore{}).body);
  CHECK(seen.size() == cores);
}

TEST_CASE("a waiting request holds up no other, and is answered whichever side closes") {
  Served server;
  BlockingClient client(server.port);
  const std::int32_t parked = client.start(Parked{"late"});
  CHECK(client.call(Echo{"early"}).body == "early");

  SUBCASE("the client") { client.finish_sending(); }
  SUBCASE("the server") {
    server.stop();
    CHECK(eventually([&] { return server.closed == 1; }));
    CHECK_FALSE(test::connect_to(server.port).valid());
  }
  CHECK(eventually([&] { return server.closed == 1; }));
  server.released = true;
  CHECK(client.reply_to(parked).frame().body == "late");
  CHECK_FALSE(client.next_reply());
}

TEST_CASE("a connection's unanswered requests are bounded") {
  const Served server;
  BlockingClient client(server.port);
  for (int i = 0; i < 8; ++i) client.start(Parked{std::string(8_MiB, 'x')});
  CHECK(client.reply_to(client.last_opaque()).code() == ResponseCode::system_busy);
  CHECK(server.parked == 7);
}

TEST_CASE("a server's call fails when its client leaves") {
  const Served server;
  BlockingClient client(server.port);
  const std::int32_t opaque = client.start(CallBack{"anyone?"});
  CHECK(client.next_request().frame().body == "anyone?");
  client.finish_sending();
  CHECK(contains(client.reply_to(opaque).frame().header.remark, "closed"));
}

TEST_CASE("bodies are loaded no faster than the peer reads them") {
  constexpr int fetches = 64;
  const Served server;
  BlockingClient client(server.port);
  for (int i = 0; i < fetches; ++i) client.start(Fetch{512_KiB});
  client.start(Parked{});
  REQUIRE(eventually([&] { return server.parked == 1; }));
  CHECK(server.served < fetches / 2);

  const std::string body = test::noise(512_KiB);
  for (int opaque = 1; opaque <= fetches; ++opaque) {
    CHECK((client.reply_to(opaque).frame().body == body));
  }
}

TEST_CASE("a silent peer is closed, and so is one that stops reading") {
  const Served server({.idle_timeout = 100ms});
  BlockingClient silent(server.port);
  BlockingClient deaf(server.port);
  for (int i = 0; i < 32; ++i) deaf.offer_bytes(deaf.frame_of(Fetch{1_MiB}).view());
  CHECK_FALSE(silent.next_reply());
  // One that has never spoken is unknown to the handlers.
  CHECK(eventually([&] { return server.closed == 1; }));
}

TEST_CASE("a peer that does not read cannot keep the server from stopping") {
  std::optional<Served> server(std::in_place);
  BlockingClient deaf(server->port);
  deaf.start(Fetch{15_MiB});
  REQUIRE(eventually([&] { return server->served == 1; }));
  server.reset();
  CHECK_FALSE(deaf.next_reply());
}

TEST_CASE("half a frame outlasts the shrinking of a quiet connection's buffer") {
  const Served server;
  BlockingClient client(server.port);
  const std::string large(client.frame_of(Echo{test::noise(1_MiB)}).view());
  const std::string small(client.frame_of(Echo{test::noise(3000)}).view());
  client.send_bytes(large + small.substr(0, 2000));
  // Nothing shows the shrinking, which takes two health checks; trickle through both.
  for (std::size_t at = 2000; at < small.size(); at += 40) {
    std::this_thread::sleep_for(100ms);
    client.send_bytes(small.substr(at, 40));
  }
  CHECK(client.reply_to(client.last_opaque()).frame().body == test::noise(3000));
}

/// Connections that all have the first core, with an idle one for each other core between them.
class Neighbours {
 public:
  Neighbours(const Served& server, std::size_t count) {
    while (clients_.size() < count * cores_) clients_.emplace_back(server.port);
  }

  BlockingClient& operator[](std::size_t index) { return clients_[index * cores_]; }

 private:
  const unsigned cores_ = test::runtime_options().cores;
  std::deque<BlockingClient> clients_;
};

TEST_CASE("frames that are each larger than their core's bound all get through") {
  const Served server({}, 64_KiB);
  Neighbours clients(server, 6);
  const std::string body = test::noise(300_KiB);
  std::atomic<int> echoed = 0;
  {
    std::vector<std::jthread> senders;
    for (std::size_t index = 0; index < 6; ++index) {
      senders.emplace_back([&, index] {
        for (int i = 0; i < 5; ++i) clients[index].start(Echo{body});
        for (int i = 0; i < 5; ++i) echoed += clients[index].next_reply()->frame().body == body;
      });
    }
  }
  CHECK(echoed == 30);
}

TEST_CASE("a peer that stops within a frame is closed for one that needs its memory") {
  const Served server({}, 16_KiB);
  Neighbours clients(server, 3);
  const std::string frame(clients[0].frame_of(Echo{test::noise(40_KiB)}).view());
  clients[0].send_bytes(frame.substr(0, 36_KiB));
  // Each small request passes, and gives the core a turn in which to read the large one.
  for (int i = 0; i < 20; ++i) CHECK(clients[1].call(Echo{"small"}).body == "small");
  CHECK(clients[2].call(Echo{test::noise(40_KiB)}).body == test::noise(40_KiB));
  CHECK(eventually([&] { return server.closed == 1; }));
  CHECK_FALSE(clients[0].next_reply());
}

TEST_CASE("a peer that does not read is closed for one that waits for its core's bodies") {
  const Served server({}, 64_KiB);
  Neighbours clients(server, 2);
  clients[0].start(Fetch{15_MiB});
  REQUIRE(eventually([&] { return server.served == 1; }));
  CHECK(clients[1].exchange(Fetch{1000}).frame().body == test::noise(1000));
  CHECK(eventually([&] { return server.closed == 1; }));
}

/// A server and one of our own clients, on the test's runtime.
struct Linked {
  Task<void> start() {
    const std::uint16_t port = co_await protocol::start(server, service);
    client = (co_await Client::connect({"127.0.0.1", port}, patience, {})).value();
  }

  Task<void> stop() {
    service.released = true;
    co_await client->close();
    co_await server.stop();
  }

  Service service;
  Server server{core_count(), {}, {}};
  std::unique_ptr<Client> client;
};

ASYNC_TEST_CASE("a server can call its client while the client is calling it") {
  Linked link;
  co_await link.start();
  Connection& connection = link.client->connection();
  const auto refused = co_await connection.call(CallBack{"hello"}, patience);
  CHECK(refused.error().code == ResponseCode::request_code_not_supported);

  Service at_client;
  link.client->router().add<Echo>(at_client);
  CHECK((co_await connection.call(CallBack{"hello"}, patience)).value().body == "hello");
  CHECK(at_client.served == 1);
  co_await link.stop();
}

ASYNC_TEST_CASE("a call times out, and its late reply is taken for no other") {
  Linked link;
  co_await link.start();
  std::string stray;
  link.client->router().on_response([&](const Frame& frame) { stray = frame.body; });
  Connection& connection = link.client->connection();
  CHECK((co_await connection.call(Parked{"late"}, 5ms)).error().code == std::errc::timed_out);

  link.service.released = true;
  while (stray.empty()) CHECK((co_await connection.call(Echo{"own"}, patience))->body == "own");
  CHECK(stray == "late");
  co_await link.stop();
}

ASYNC_TEST_CASE("closing fails the calls that wait, and all later ones") {
  Linked link;
  co_await link.start();
  Connection& connection = link.client->connection();
  Timer closer([&] { connection.abort(); });
  closer.arm_in(5ms);
  CHECK((co_await connection.call(Parked{}, patience)).error().code == std::errc::connection_reset);
  CHECK((co_await connection.call(Echo{}, patience)).error().code == std::errc::connection_reset);
  CHECK(connection.output().empty());
  co_await link.stop();
}

}  // namespace
}  // namespace ramjet::protocol
