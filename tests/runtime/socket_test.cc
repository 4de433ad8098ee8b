#include "runtime/socket.h"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <array>
#include <deque>
#include <string>

#include "runtime/cross_core.h"
#include "runtime/gate.h"
#include "runtime/iovecs.h"
#include "runtime/timer.h"
#include "runtime/units.h"
#include "tests/support/eventually.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/text.h"

namespace ramjet {
namespace {

using test::contains;
using test::noise;
using test::patience;

Task<Listener> listen_anywhere() {
  Listener listener = (co_await Listener::bind({"127.0.0.1", 0})).value();
  REQUIRE(listener.listen());
  co_return listener;
}

struct Pair {
  Socket near;
  Socket far;
};

Task<Pair> connected_pair() {
  Listener listener = co_await listen_anywhere();
  Socket near = (co_await Socket::connect(listener.address().endpoint(), patience)).value();
  CHECK(near.peer_address().endpoint() == listener.address().endpoint());
  co_return Pair{std::move(near), (co_await listener.accept()).value()};
}

/// Yields how many sends it took, or the first failure.
Task<Result<int>> send_all(Socket& socket, std::string_view bytes) {
  Iovecs unsent;
  for (std::size_t at = 0; at < bytes.size(); at += 5000) unsent.add(bytes.substr(at, 5000));
  int sends = 0;
  for (; !unsent.empty(); ++sends) {
    const auto sent = co_await socket.send_some(unsent.next());
    if (!sent) co_return pass_on(sent);
    unsent.advance(*sent);
  }
  co_return sends;
}

Task<void> receive_all(Socket* socket, std::string* stream) {
  std::string bytes(64_KiB, '\0');
  for (;;) {
    const auto count = co_await socket->receive(bytes);
    if (!count && count.error().code == std::errc::operation_canceled) continue;
    if (count.value() == 0) co_return;
    stream->append(bytes, 0, *count);
  }
}

struct Echo {
  Task<void> serve(Socket socket) {
    std::string bytes(64_KiB, '\0');
    while (const std::size_t count = (co_await socket.receive(bytes)).value()) {
      CHECK(co_await send_all(socket, std::string_view(bytes).substr(0, count)));
    }
  }
};

ASYNC_TEST_CASE("a stream survives short sends, both ways at once, with one end on another core") {
  auto [near, far] = co_await connected_pair();
  const std::string sent = noise(24_MiB);
  std::string received;
  Echo echo;
  Gate tasks;
  tasks.spawn(call_on(core_count() - 1, echo, &Echo::serve, std::move(far)));
  tasks.spawn(receive_all(&near, &received));
  CHECK((co_await send_all(near, sent)).value() > 1);
  near.finish_sending();
  co_await tasks.drain();
  CHECK((received == sent));
}

ASYNC_TEST_CASE("a waiting receive or accept can be cancelled, and the next one works") {
  Listener listener = co_await listen_anywhere();
  Timer cancel_accept([&] { listener.cancel_accept(); });
  cancel_accept.arm_in(1ms);
  CHECK((co_await listener.accept()).error().code == std::errc::operation_canceled);
  Socket near = (co_await Socket::connect(listener.address().endpoint(), patience)).value();
  Socket far = (co_await listener.accept()).value();

  std::array<char, 8> bytes{};
  Timer cancel_receive([&] { far.cancel_receive(); });
  cancel_receive.arm_in(1ms);
  CHECK((co_await far.receive(bytes)).error().code == std::errc::operation_canceled);
  far.cancel_receive();
  CHECK(co_await send_all(near, "abc"));
  CHECK((co_await far.receive(bytes)).value() == 3);
}

ASYNC_TEST_CASE("a cancellation that races with arriving bytes loses none") {
  auto [near, far] = co_await connected_pair();
  const std::string sent = noise(1000);
  std::string received;
  Gate receiver;
  receiver.spawn(receive_all(&far, &received));
  for (const char& byte : sent) {
    if ((byte & 1) != 0) far.cancel_receive();
    CHECK(co_await send_all(near, {&byte, 1}));
    if ((byte & 2) != 0) co_await next_turn();
    if ((byte & 4) != 0) far.cancel_receive();
  }
  near.finish_sending();
  co_await receiver.drain();
  CHECK(received == sent);
}

ASYNC_TEST_CASE("shutting a socket down ends a send and a receive that wait") {
  auto [near, far] = co_await connected_pair();
  const std::string too_much(32_MiB, 'x');
  std::string received;
  Gate receiver;
  receiver.spawn(receive_all(&near, &received));
  Timer end([&] { near.shut_down(); });
  end.arm_in(20ms);
  CHECK((co_await send_all(near, too_much)).error().code == std::errc::broken_pipe);
  co_await receiver.drain();
}

ASYNC_TEST_CASE("more receives than a ring has slots may start, and end, in one turn") {
  std::deque<Pair> pairs;
  for (int i = 0; i < 1200; ++i) pairs.push_back(co_await connected_pair());
  std::string received;
  Gate receivers;
  for (Pair& pair : pairs) receivers.spawn(receive_all(&pair.far, &received));
  co_await next_turn();
  CHECK(receivers.running() == pairs.size());
  for (Pair& pair : pairs) pair.near.finish_sending();
  co_await receivers.drain();
}

ASYNC_TEST_CASE("a port takes no peer until it listens, and no second listener after") {
  const Endpoint endpoint{"localhost", test::free_port()};
  Listener listener = (co_await Listener::bind(endpoint)).value();
  const auto early = co_await Socket::connect(endpoint, patience);
  CHECK(contains(early.error().message, endpoint.text()));

  REQUIRE(listener.listen());
  CHECK(co_await Socket::connect(endpoint, patience));
  const auto second = co_await Listener::bind(endpoint);
  CHECK(second.error().code == std::errc::address_in_use);
  CHECK(contains(second.error().message, endpoint.text()));
}

ASYNC_TEST_CASE("a connection attempt that gets no answer times out") {
  // A listener whose backlog is full ignores new peers.
  const Descriptor deaf(socket(AF_INET, SOCK_STREAM, 0));
  SocketAddress any = (co_await resolve({"127.0.0.1", 0})).value().front();
  REQUIRE(bind(deaf.number(), any.data(), any.size()) == 0);
  REQUIRE(listen(deaf.number(), 0) == 0);
  const Endpoint endpoint = SocketAddress::of_local_end(deaf.number()).endpoint();
  const auto queued = co_await Socket::connect(endpoint, patience);
  REQUIRE(queued);
  CHECK((co_await Socket::connect(endpoint, 20ms)).error().code == std::errc::timed_out);
}

}  // namespace
}  // namespace ramjet
