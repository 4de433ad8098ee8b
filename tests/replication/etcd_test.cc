#include "broker/replication/etcd.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <thread>

#include "broker/replication/etcd_gateway.h"
#include "runtime/gate.h"
#include "tests/replication/etcd_server.h"
#include "tests/support/blocking_client.h"
#include "tests/support/ports.h"

namespace ramjet::broker {
namespace {

using test::contains;
using test::EtcdServer;
using Key = std::unique_ptr<EtcdKey>;

template <typename T>
T accepted(Result<T> result) {
  if (!result) FAIL(result.error().message);
  return std::move(*result);
}

template <typename T>
doctest::String error_of(const Result<T>& result) {
  return result ? "(accepted)" : result.error().message.c_str();
}

Task<Key> open_key(EtcdOptions options) {
  co_return accepted(co_await EtcdKey::open(std::move(options), "cluster/broker"));
}

/// The error of opening the key, or of reading it once.
Task<doctest::String> complaint_about(EtcdOptions options) {
  const auto key = co_await EtcdKey::open(std::move(options), "cluster/broker");
  if (!key) co_return error_of(key);
  const auto value = co_await (*key)->read();
  co_await (*key)->close();
  co_return error_of(value);
}

/// An endpoint that passes one request on to etcd, and gives its own answer in place of etcd's.
class Tamperer {
 public:
  Tamperer(const EtcdServer& etcd, std::string answer) {
    const sockaddr_in address = test::loopback_address(port_);
    REQUIRE(bind(listener_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
            0);
    REQUIRE(listen(listener_.number(), 1) == 0);
    thread_ = std::jthread(&Tamperer::relay, this, etcd.port(), std::move(answer));
  }
  ~Tamperer() { shutdown(listener_.number(), SHUT_RDWR); }

  std::string url() const { return "http://" + test::loopback(port_); }

 private:
  void relay(std::uint16_t etcd_port, const std::string& answer) const {
    const Descriptor caller(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    shutdown(listener_.number(), SHUT_RDWR);
    if (!caller.valid()) return;
    const Descriptor etcd = test::connect_to(etcd_port);
    if (!etcd.valid()) return;
    std::array<pollfd, 2> ends{{{caller.number(), POLLIN, 0}, {etcd.number(), POLLIN, 0}}};
    std::array<char, 4096> bytes{};
    while (poll(ends.data(), ends.size(), -1) > 0 && ends[1].revents == 0) {
      const ssize_t count = read(caller.number(), bytes.data(), bytes.size());
      if (count <= 0) return;
      send(etcd.number(), bytes.data(), static_cast<std::size_t>(count), MSG_NOSIGNAL);
    }
    send(caller.number(), answer.data(), answer.size(), MSG_NOSIGNAL);
  }

  const std::uint16_t port_ = test::free_port();
  const Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

std::string http_answer(int status, std::string_view body) {
  return fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

std::string unused_url() { return "http://" + test::loopback(test::free_port()); }

ASYNC_TEST_CASE("an etcd key changes only from the revision that a swap names") {
  EtcdServer etcd;
  // They push the socket past what select() could wait for.
  std::vector<Descriptor> crowd;
  while (crowd.size() < FD_SETSIZE) crowd.emplace_back(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  const Key key = co_await open_key(etcd.options());
  CHECK(accepted(co_await key->read()).revision == 0);
  const auto of_nothing = accepted(co_await key->swap(7, "x"));
  CHECK((!of_nothing.succeeded && of_nothing.value.revision == 0));

  const std::string bytes("\0\xff\"}", 4);
  const auto created = accepted(co_await key->swap(0, bytes));
  REQUIRE(created.succeeded);
  CHECK(contains(etcd.post("/v3/kv/range", R"({"key":"AA==","range_end":"AA=="})"),
                 absl::Base64Escape("/ramjet/cluster/broker")));
  etcd.post("/v3/kv/put", R"({"key":"b3RoZXI="})");

  const auto missed = accepted(co_await key->swap(0, "late"));
  CHECK(!missed.succeeded);
  CHECK(missed.value.revision == created.value.revision);
  CHECK(missed.value.bytes == bytes);

  const auto emptied = accepted(co_await key->swap(created.value.revision, ""));
  CHECK(emptied.succeeded);
  etcd.kill();
  CHECK(error_of(co_await key->read()) == doctest::Contains("cannot connect"));
  etcd.start();
  const auto value = accepted(co_await key->read());
  CHECK(value.revision == emptied.value.revision);
  CHECK(value.bytes.empty());

  etcd.erase("/ramjet/cluster/broker");
  CHECK(accepted(co_await key->read()).revision == 0);
  co_await key->close();
}

ASYNC_TEST_CASE("a swap that one of etcd's endpoints may have carried out is never a plain miss") {
  const EtcdServer etcd;
  const Key direct = co_await open_key({.endpoints = {unused_url(), etcd.url()}});
  CHECK(!accepted(co_await direct->swap(7, "x")).succeeded);

  for (const std::string& answer :
       {std::string(), http_answer(503, R"({"message":"timed out"})")}) {
    const std::int64_t revision = accepted(co_await direct->read()).revision;
    const Tamperer tamperer(etcd, answer);
    const Key key = co_await open_key({.endpoints = {tamperer.url(), etcd.url()}});
    CHECK(error_of(co_await key->swap(revision, "new")) == doctest::Contains("perhaps by a try"));

    const auto again = accepted(co_await key->swap(revision, "newer"));
    CHECK((!again.succeeded && again.value.bytes == "new"));
    co_await key->close();
  }
  co_await direct->close();
}

ASYNC_TEST_CASE("an answer that is not etcd's is an error, and never a missing key") {
  const EtcdServer etcd;
  for (const std::string& answer :
       {http_answer(200, "{}"), http_answer(200, "<html>"), http_answer(404, "not here"),
        http_answer(200, R"({"header":{"revision":"2"},"kvs":[{"value":"eA=="}]})")}) {
    const Tamperer tamperer(etcd, answer);
    const doctest::String outcome = co_await complaint_about({.endpoints = {tamperer.url()}});
    CHECK_MESSAGE((contains(outcome.c_str(), "etcd's answer") || contains(outcome.c_str(), "404")),
                  outcome);
  }
}

Task<void> read_into(EtcdKey& key, Result<EtcdKey::Value>& outcome) {
  outcome = co_await key.read();
}

ASYNC_TEST_CASE("a silent etcd is passed over, and closing fails the call that waits for it") {
  EtcdServer silent;
  const EtcdServer sound;
  silent.signal(SIGSTOP);
  CHECK(co_await complaint_about({.endpoints = {silent.url(), sound.url()}}) == "(accepted)");

  const Key key = co_await open_key(silent.options());
  Result<EtcdKey::Value> outcome;
  Gate reading;
  reading.spawn(read_into(*key, outcome));
  co_await key->close();
  co_await reading.drain();
  CHECK(error_of(outcome) == "the broker is stopping");
  CHECK(error_of(co_await key->read()) == "the broker is stopping");
}

void require_password(const EtcdServer& etcd) {
  etcd.post("/v3/auth/user/add", R"({"name":"root","password":"hunter\"2"})");
  etcd.post("/v3/auth/user/add", R"({"name":"guest","password":"guest"})");
  etcd.post("/v3/auth/user/grant", R"({"user":"root","role":"root"})");
  etcd.post("/v3/auth/enable", "{}");
}

ASYNC_TEST_CASE("the client signs in to etcd once it must, and again when its token is void") {
  EtcdServer etcd;
  const EtcdOptions root{.endpoints = {etcd.url()}, .user = "root", .password = "hunter\"2"};
  const Key key = co_await open_key(root);
  const auto created = accepted(co_await key->swap(0, "x"));
  require_password(etcd);
  CHECK(accepted(co_await key->read()).bytes == "x");

  const auto as = [&](std::string user, std::string password) {
    return EtcdOptions{.endpoints = {etcd.url()}, .user = user, .password = password};
  };
  CHECK(co_await complaint_about(etcd.options()) == doctest::Contains("user name is empty"));
  CHECK(co_await complaint_about(as("guest", "guest")) == doctest::Contains("permission denied"));
  const doctest::String wrong = co_await complaint_about(as("root", "hunter3"));
  CHECK(wrong == doctest::Contains("signing in as root: etcdserver: authentication failed"));
  CHECK(!contains(wrong.c_str(), "hunter"));

  // That voids the user's tokens, as their expiry would.
  REQUIRE(accepted(EtcdGateway::open(root))
              ->post("/v3/auth/user/changepw", R"({"name":"root","password":"hunter\"2"})"));
  CHECK(!accepted(co_await key->swap(0, "y")).succeeded);
  CHECK(accepted(co_await key->swap(created.value.revision, "y")).succeeded);
  co_await key->close();
}

/// Makes NAME.pem and NAME.key for each certificate.
class Certificates {
 public:
  Certificates() {
    make("authority", "-subj /CN=authority");
    make("stranger", "-subj /CN=stranger");
    const std::string signed_by = " -CA authority.pem -CAkey authority.key";
    make("server", "-subj /O=etcd -addext subjectAltName=IP:127.0.0.1" + signed_by);
    make("client", "-subj /O=brokers" + signed_by);
    openssl("pkey -in client.key -aes128 -passout pass:secret -out locked.key");
  }

  std::string operator/(const std::string& name) const { return directory_ / name; }

 private:
  void make(const std::string& name, const std::string& flags) const {
    openssl(
        fmt::format("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc "
                    "-out {0}.pem -keyout {0}.key {1}",
                    name, flags));
  }

  void openssl(const std::string& arguments) const {
    const test::Finished finished = test::run_program({.arguments = absl::StrSplit(arguments, ' '),
                                                       .directory = directory_.path(),
                                                       .program = "openssl"});
    REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  }

  test::ScratchDirectory directory_;
};

ASYNC_TEST_CASE("etcd and the client check each other's certificates") {
  const Certificates files;
  const EtcdServer etcd({"--cert-file=" + files / "server.pem",
                         "--key-file=" + files / "server.key",
                         "--trusted-ca-file=" + files / "authority.pem", "--client-cert-auth"});
  struct Row {
    std::string authority;
    std::string certificate;
    std::string key;
    const char* outcome;
    std::string host = "127.0.0.1";
  };
  for (const Row& row : {
           Row{"authority.pem", "client.pem", "client.key", "(accepted)"},
           Row{"authority.pem", "client.pem", "client.key", "for another host", "localhost"},
           Row{"stranger.pem", "client.pem", "client.key", "its certificate is not trusted"},
           Row{"", "client.pem", "client.key", "its certificate is not trusted"},
           Row{"authority.pem", "", "", "client certificate"},
           Row{"authority.pem", "stranger.pem", "stranger.key", "client certificate"},
           Row{"missing.pem", "", "", "as replication.etcd_authority: No such file"},
           Row{"authority.pem", "client.key", "client.key", "as replication.etcd_certificate"},
           Row{"authority.pem", "client.pem", "stranger.key", "key values mismatch"},
           Row{"authority.pem", "client.pem", "locked.key", "unencrypted"},
       }) {
    const auto path = [&](const std::string& name) { return name.empty() ? "" : files / name; };
    const EtcdOptions options{.endpoints = {fmt::format("https://{}:{}", row.host, etcd.port())},
                              .authority = path(row.authority),
                              .certificate = path(row.certificate),
                              .key = path(row.key)};
    const doctest::String outcome = co_await complaint_about(options);
    CHECK(outcome == doctest::Contains(row.outcome));
  }
}

}  // namespace
}  // namespace ramjet::broker
