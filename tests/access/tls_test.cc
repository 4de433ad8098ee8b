#include <doctest/doctest.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <optional>

#include "protocol/messages/nameserver.h"
#include "tests/access/certificates.h"
#include "tests/access/guarded.h"
#include "tests/support/eventually.h"
#include "tests/support/http_client.h"

namespace ramjet::test {
namespace {

using namespace protocol;

/// OpenSSL on a blocking socket, which shares nothing with Ramjet's way of driving it.
class TlsPeer {
 public:
  struct Options {
    /// Empty: any certificate will do.
    std::string authority{};
    std::optional<Authority::Issued> identity{};
    int max_version = 0;
    std::string preamble{};
  };

  TlsPeer(std::uint16_t port, const Options& options) : wire(port) {
    std::signal(SIGPIPE, SIG_IGN);
    const timeval timeout{.tv_sec = patience / 1s};
    setsockopt(wire.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    SSL_CTX* context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_max_proto_version(context, options.max_version);
    if (!options.authority.empty()) {
      SSL_CTX_load_verify_file(context, options.authority.c_str());
      SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    }
    if (options.identity) {
      SSL_CTX_use_certificate_chain_file(context, options.identity->certificate.c_str());
      SSL_CTX_use_PrivateKey_file(context, options.identity->key.c_str(), SSL_FILETYPE_PEM);
    }
    ssl_.reset(SSL_new(context));
    SSL_CTX_free(context);
    SSL_set_fd(ssl_.get(), wire.descriptor());
    wire.send_bytes(options.preamble);
    SSL_connect(ssl_.get());
  }
  explicit TlsPeer(std::uint16_t port) : TlsPeer(port, Options()) {}

  void write(std::string_view bytes) {
    SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
  }

  /// Fewer if the connection ends.
  std::string read(std::size_t size) {
    std::string bytes(size, '\0');
    std::size_t total = 0;
    for (std::size_t count = 0;
         total < size && SSL_read_ex(ssl_.get(), &bytes[total], size - total, &count) == 1;) {
      total += count;
    }
    return bytes.substr(0, total);
  }

  template <typename Request>
  std::optional<Reply> exchange(const Request& request) {
    write(wire.frame_of(request).view());
    std::string frame = read(4);
    if (frame.size() < 4) return std::nullopt;
    frame += read(load_big_endian<std::uint32_t>(frame.data()));
    FrameParser parser;
    return Reply(parser.parse(frame).value());
  }

  bool is_served() { return exchange(GetRouteRequest{.topic = "orders"}).has_value(); }

  Peer wire;

 private:
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{nullptr, SSL_free};
};

bool is_served_plain(std::uint16_t port) {
  BlockingClient client(port);
  client.start(GetRouteRequest{.topic = "orders"});
  return client.next_reply().has_value();
}

Finished run_against(const Node& node, Strings arguments) {
  return run_program({.arguments = std::move(arguments),
                      .environment = {"NAMESRV_ADDR=" + loopback(node.name_server_port)}});
}

TEST_CASE("each mode takes what it says on every port, with a certificate of its own making") {
  for (const std::string mode : {"disabled", "permissive", "enforcing"}) {
    CAPTURE(mode);
    Node node({{"tls.mode", mode}, {"access.trusted_proxies", "127.0.0.1"}});
    node.start();
    for (const int port : {node.broker_port + 0, node.broker_port - 2, node.name_server_port + 0}) {
      CHECK(is_served_plain(port) == (mode != "enforcing"));
      CHECK(TlsPeer(port).is_served() == (mode != "disabled"));
      CHECK(TlsPeer(port, {.max_version = TLS1_2_VERSION, .preamble = "PROXY UNKNOWN\r\n"})
                .is_served() == (mode != "disabled"));
    }
    node.process().wait_for_errors("registered with name server");
    node.stop();
  }
}

TEST_CASE("messages of any size pass through TLS whole") {
  Node node;
  Peer plain(node.start());
  plain.create_topic();
  TlsPeer peer(node.broker_port);
  std::int64_t offset = 0;
  for (const std::size_t size : {1_KiB - 200, 16_KiB, std::size_t{1}, 4_MiB, 64_KiB + 1, 300_KiB}) {
    const std::string body = noise(size, size);
    CHECK(Receipt(peer.exchange(plain.message(body)).value()).queue_offset == offset);
    CHECK(Pulled(peer.exchange(plain.from(offset++)).value()).bodies() == Strings{body});
  }
  node.stop();
}

TEST_CASE("a stalled handshake times out and holds up nobody, nor does half a record a stop") {
  Node node(Settings{{"access.trusted_proxies", "127.0.0.1"}});
  node.start();
  const std::string hello_start("\x16\x03\x01\x02\x00\x01", 6);
  std::vector<BlockingClient> stalled;
  for (const std::string& start : {hello_start, std::string("PROXY TCP4 1"), std::string()}) {
    for (int i = 0; i < 20; ++i) stalled.emplace_back(node.broker_port).send_bytes(start);
  }
  TlsPeer served(node.broker_port);
  CHECK((served.is_served() && is_served_plain(node.broker_port)));
  served.wire.send_bytes(std::string("\x17\x03\x03\x10\x00half", 9));
  node.stop();

  node.settings["broker.client_timeout"] = "100ms";
  BlockingClient slow(node.start());
  slow.send_bytes(hello_start);
  CHECK(!slow.next_reply());
  CHECK(eventually([&] {
    BlockingClient again(node.broker_port);
    again.send_bytes(hello_start);
    again.wait_for_close();
    return contains(node.process().errors(), "its handshake has stalled");
  }));
  node.stop();
}

TEST_CASE("a client's certificate is checked if it shows one, and can be required") {
  Authority ours;
  Authority theirs;
  Node node(ours.enforcing());
  node.settings["tls.client_authority"] = ours.file;
  for (const std::string asked : {"optional", "require"}) {
    node.settings["tls.client_auth"] = asked;
    const std::uint16_t port = node.start();
    const Authority::Issued client = ours.issue("DNS:client");
    CHECK(TlsPeer(port, {ours.file, client}).is_served());
    CHECK(!TlsPeer(port, {ours.file, theirs.issue()}).is_served());
    CHECK(TlsPeer(port, {ours.file}).is_served() == (asked == "optional"));
    const Finished listed =
        run_against(node, {"topic", "list", "--tls-authority", ours.file, "--tls-certificate",
                           client.certificate, "--tls-key", client.key});
    CHECK_MESSAGE(listed.status == 0, listed.errors);
    node.stop();
  }
}

TEST_CASE("new connections get a renewed certificate, and a broken one is never taken up") {
  Authority old;
  Authority next;
  Node node(old.enforcing());
  TlsPeer before(node.start(), {old.file});
  const Authority::Issued renewed = next.issue();

  std::filesystem::rename(renewed.certificate, node.settings["tls.certificate"]);
  node.process().wait_for_errors("is not the key of");
  CHECK(TlsPeer(node.broker_port, {old.file}).is_served());

  std::filesystem::rename(renewed.key, node.settings["tls.key"]);
  node.process().wait_for_errors("reloaded the TLS certificates");
  for (unsigned core = 0; core < runtime_options().cores; ++core) {
    CHECK(TlsPeer(node.broker_port, {next.file}).is_served());
  }
  CHECK(TlsPeer(node.name_server_port, {next.file}).is_served());
  CHECK(!TlsPeer(node.broker_port, {old.file}).is_served());
  CHECK(before.is_served());
  node.stop();

  write_text(node.settings["tls.key"], "not a key");
  node.launch();
  CHECK(node.process().wait_for_exit() == 2);
  CHECK(contains(node.process().errors(), "has no unencrypted private key"));
}

TEST_CASE("the command line and the broker verify a server's authority and its name") {
  Authority ours;
  Authority theirs;
  Node node(ours.enforcing());
  node.start();
  const auto complaint = [&](Strings flags) {
    flags.insert(flags.begin(), {"topic", "list"});
    const Finished finished = run_against(node, flags);
    CHECK(finished.status == 3);
    return finished.errors;
  };
  CHECK(contains(complaint({}), "add --tls"));
  CHECK(contains(complaint({"--tls"}), "its certificate is not trusted"));
  CHECK(contains(complaint({"--tls-authority", theirs.file}), "its certificate is not trusted"));
  const std::string by_name = fmt::format("localhost:{}", node.name_server_port);
  CHECK(contains(complaint({"--tls-authority", ours.file, "-n", by_name}), "hostname mismatch"));

  Node broker(theirs.enforcing(), "broker");
  broker.settings.insert(
      {{"broker.nameservers", loopback(node.name_server_port)}, {"broker.name", "b"}});
  broker.start();
  broker.process().wait_for_errors("its certificate is not trusted");
  write_text(theirs.file, contents_of(theirs.file) + contents_of(ours.file));
  broker.process().wait_for_errors("registered with name server " +
                                   loopback(node.name_server_port) + " as");
  broker.stop();
  node.stop();
}

TEST_CASE("signed load passes through TLS both ways, and the console takes no login in the clear") {
  Authority authority;
  GuardedNode node(authority.enforcing());
  const std::uint16_t http = free_port();
  node.settings["http.listen"] = loopback(http);
  node.start();
  const Finished load =
      node.command({"bench", "load", "--broker", loopback(node.broker_port), "--messages", "3000",
                    "--consumers", "2", "--verify", "--json", "--tls-authority", authority.file});
  CHECK_MESSAGE(load.status == 0, load.errors);
  CHECK_MESSAGE(contains(load.output, "3000"), load.output);

  CHECK(http_get(http, "/").status == 403);
  CHECK(http_get(http, "/healthz").status == 200);
  TlsPeer browser(http, {authority.file});
  browser.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  CHECK(browser.read(12) == "HTTP/1.1 401");
  node.stop();
}

}  // namespace
}  // namespace ramjet::test
