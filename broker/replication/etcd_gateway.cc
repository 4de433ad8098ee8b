#include "broker/replication/etcd_gateway.h"

#include <fmt/format.h>
#include <httplib.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/text.h"
#include "runtime/descriptor.h"

namespace ramjet::broker {
namespace {

using protocol::JsonValue;

// Short, since a failover waits for them when a machine with both a master and an etcd is lost.
constexpr Duration connect_timeout = 500ms;
constexpr Duration answer_timeout = 1500ms;
/// No further endpoint is tried after this; the next call starts with it.
constexpr Duration call_timeout = 3s;
constexpr std::size_t max_answer_bytes = 4_MiB;

// After any other error, etcd may have carried out the request.
constexpr auto not_sent = std::errc::host_unreachable;
constexpr auto refused = std::errc::permission_denied;

/// The first cause in OpenSSL's queue, which it empties.
Failure unusable(const std::string& file, std::string_view purpose) {
  const unsigned long error = ERR_peek_error();
  ERR_clear_error();
  const std::string subject = fmt::format("cannot use {} as {}", file, purpose);
  if (ERR_SYSTEM_ERROR(error)) return fail_with_errno(ERR_GET_REASON(error), subject);
  const char* reason = ERR_reason_error_string(error);
  return fail(std::errc::invalid_argument, "{}: {}", subject,
              reason == nullptr ? "it is not PEM" : reason);
}

/// httplib would only complain at the first call, without a cause, and would send no chain.
Result<void> set_up_tls(httplib::Client& client, const EtcdOptions& options) {
  SSL_CTX* context = client.ssl_context();
  ERR_clear_error();
  if (!options.authority.empty()) {
    if (SSL_CTX_load_verify_file(context, options.authority.c_str()) != 1) {
      return unusable(options.authority, "replication.etcd_authority");
    }
    client.set_ca_cert_path(options.authority);
  }
  if (options.certificate.empty()) return {};

  // Otherwise an encrypted key makes OpenSSL wait at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str()) != 1) {
    return unusable(options.certificate, "replication.etcd_certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable(options.key, "that certificate's unencrypted replication.etcd_key");
  }
  return {};
}

Failure no_answer(httplib::Error error, const httplib::Client& client, bool is_tls) {
  switch (error) {
    using enum httplib::Error;
    case Connection:
    case ConnectionTimeout:
      return fail(not_sent, "cannot connect");
    case SSLConnection:
    case SSLLoadingCerts:
      return fail(not_sent, "cannot set up TLS");
    case SSLServerVerification: {
      const long verdict = client.get_openssl_verify_result();
      return fail(
          not_sent, "its certificate is not trusted: {}",
          verdict == X509_V_OK ? "it is for another host" : X509_verify_cert_error_string(verdict));
    }
    default:
      return fail(std::errc::timed_out, "no answer{}",
                  is_tls ? ", or it wants another client certificate" : "");
  }
}

Failure bad_status(int status, const std::string& body) {
  std::string message;
  const auto parsed =
      protocol::read_json("error", body, protocol::max_json_values,
                          [&](const JsonValue& root) { root["message"].required().read(message); });
  // Bad arguments, tokens, permissions and preconditions. etcd changes nothing for those.
  const bool is_refusal = status == 400 || status == 401 || status == 403 || status == 412;
  return fail(is_refusal ? refused : std::errc::io_error, "{} (HTTP {})",
              parsed ? message : protocol::excerpt(body), status);
}

}  // namespace

EtcdGateway::EtcdGateway(const EtcdOptions& options)
    : user_(options.user), password_(options.password) {}

EtcdGateway::~EtcdGateway() = default;

Result<std::unique_ptr<EtcdGateway>> EtcdGateway::open(const EtcdOptions& options) {
  std::unique_ptr<EtcdGateway> gateway(new EtcdGateway(options));
  for (const std::string& url : options.endpoints) {
    auto client = std::make_unique<httplib::Client>(url);
    if (!client->is_valid()) return fail(std::errc::invalid_argument, "cannot use etcd at {}", url);
    if (url.starts_with("https:")) {
      if (const auto set_up = set_up_tls(*client, options); !set_up) return pass_on(set_up);
    }
    // With a connection for each request, one that failed to connect was surely not carried out.
    client->set_keep_alive(false);
    client->set_tcp_nodelay(true);
    client->set_connection_timeout(connect_timeout);
    client->set_read_timeout(answer_timeout);
    client->set_write_timeout(answer_timeout);
    client->set_socket_options([self = gateway.get()](int socket) { self->watch_socket(socket); });
    gateway->servers_.push_back({url, std::move(client)});
  }
  return gateway;
}

Result<EtcdGateway::Answer> EtcdGateway::post(const std::string& path, const std::string& json) {
  const auto deadline = std::chrono::steady_clock::now() + call_timeout;
  std::vector<std::string> causes;
  bool is_repeat = false;
  while (causes.size() < servers_.size() && std::chrono::steady_clock::now() < deadline) {
    Server& server = servers_[current_];
    auto answer = post_as_user(server, path, json);
    if (answer) return Answer{std::move(*answer), is_repeat};
    if (is_interrupted_) return fail(std::errc::operation_canceled, "the broker is stopping");

    const Error& error = answer.error();
    is_repeat |= error.code != not_sent && error.code != refused;
    causes.push_back(fmt::format("{}: {}", server.url, error.message));
    current_ = (current_ + 1) % servers_.size();
  }
  // etcd sits on a token that is from a history that it does not have, as after a restore.
  token_.clear();
  return fail(std::errc::host_unreachable, "etcd at {}", fmt::join(causes, "; at "));
}

Result<std::string> EtcdGateway::post_as_user(Server& server, const std::string& path,
                                              const std::string& json) {
  if (user_.empty()) return exchange(server, path, json);
  if (!token_.empty()) {
    auto answer = exchange(server, path, json);
    // A token expires, and a change to any user may void it.
    if (answer || answer.error().code != refused) return answer;
  }
  if (const auto signed_in = sign_in(server); !signed_in) {
    return fail(not_sent, "signing in as {}: {}", user_, signed_in.error().message);
  }
  return exchange(server, path, json);
}

Result<void> EtcdGateway::sign_in(Server& server) {
  token_.clear();
  protocol::JsonWriter request;
  request.object([&] {
    request.member("name", user_);
    request.member("password", password_);
  });
  const auto answer = exchange(server, "/v3/auth/authenticate", request.text());
  if (answer) {
    return protocol::read_json(
        "answer", *answer, protocol::max_json_values,
        [&](const JsonValue& root) { root["token"].required().read(token_); });
  }
  // So that brokers can be given their password before etcd asks for it.
  if (answer.error().message.starts_with("etcdserver: authentication is not enabled")) return {};
  return pass_on(answer);
}

Result<std::string> EtcdGateway::exchange(Server& server, const std::string& path,
                                          const std::string& json) {
  if (is_interrupted_) return fail(not_sent, "interrupted");
  httplib::Request request;
  request.method = "POST";
  request.path = path;
  request.body = json;
  request.set_header("Content-Type", "application/json");
  // A member that is cut off from the others then says so at once.
  request.set_header("Grpc-Metadata-Hasleader", "true");
  if (!token_.empty()) request.set_header("Authorization", token_);

  std::string body;
  request.content_receiver = [&body](const char* bytes, std::size_t count, auto, auto) {
    body.append(bytes, count);
    return body.size() <= max_answer_bytes;
  };
  httplib::Response response;
  auto error = httplib::Error::Success;
  const bool is_answered = server.client->send(request, response, error);
  cut_socket();
  // etcd's errors end with a trailer, which httplib takes for a failure once it has the body.
  if (response.status > 200) return bad_status(response.status, body);
  if (!is_answered) return no_answer(error, *server.client, server.url.starts_with("https:"));
  return body;
}

// httplib's own stop() waits for a lock that is held while it connects.

void EtcdGateway::watch_socket(int socket) {
  const Descriptor of_the_last_address(socket_.exchange(fcntl(socket, F_DUPFD_CLOEXEC, 0)));
  if (is_interrupted_) cut_socket();
}

void EtcdGateway::cut_socket() {
  const Descriptor socket(socket_.exchange(-1));
  if (socket.valid()) shutdown(socket.number(), SHUT_RDWR);
}

void EtcdGateway::interrupt() {
  is_interrupted_ = true;
  cut_socket();
}

}  // namespace ramjet::broker
