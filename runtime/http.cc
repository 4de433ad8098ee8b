#include "runtime/http.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <httplib.h>

#include "runtime/blocking.h"
#include "runtime/timer.h"
#include "runtime/units.h"

namespace ramjet::http {
namespace {

constexpr std::size_t max_head_bytes = 16_KiB;
constexpr std::size_t max_visitors = 256;
/// Past this, large answers are refused until their readers have caught up.
constexpr std::size_t max_unsent_bytes = 64_MiB;
constexpr Duration time_to_ask = 10s;
constexpr Duration time_to_read = 30s;

/// The library's own server gives each peer a thread for as long as it likes, so only its parser
/// is used.
class Parser final : httplib::Server {
 public:
  std::optional<httplib::Request> parse(const std::string& head) {
    httplib::detail::BufferStream stream;
    stream.write(head.data(), head.size());
    std::optional<httplib::Request> parsed;
    set_pre_routing_handler([&](const httplib::Request& request, httplib::Response&) {
      parsed = request;
      return HandlerResponse::Handled;
    });
    bool is_closed = false;
    process_request(stream, true, is_closed, nullptr);
    return parsed;
  }
};

/// Any port will do, since a tunnel may change it.
bool names_loopback(const std::string& host) {
  const bool has_port = absl::StrContains(host, ':') && !host.ends_with(']');
  const auto endpoint = Endpoint::parse(has_port ? host : host + ":80");
  return endpoint && endpoint->is_loopback();
}

void read_login(const std::string& authorization, Request& request) {
  constexpr char scheme[] = "Basic ";
  std::string login;
  if (!absl::StartsWithIgnoreCase(authorization, scheme) ||
      !absl::Base64Unescape(authorization.substr(sizeof scheme - 1), &login)) {
    return;
  }
  request.user = login.substr(0, login.find(':'));
  request.password = login.substr(std::min(login.size(), request.user.size() + 1));
}

/// Stops short if the peer does, or at the limit.
Task<std::string> receive_head(Socket& socket) {
  std::string head(max_head_bytes, '\0');
  std::size_t size = 0;
  for (bool is_whole = false; !is_whole && size < head.size();) {
    const auto received = co_await socket.receive(std::span(head).subspan(size));
    if (received.value_or(0) == 0) break;
    const std::size_t searched = size - std::min<std::size_t>(size, 3);
    size += *received;
    is_whole = std::string_view(head.data(), size).find("\r\n\r\n", searched) != std::string::npos;
  }
  head.resize(size);
  co_return head;
}

}  // namespace

std::string Request::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found != query.end() ? found->second : "";
}

Task<Result<Endpoint>> Server::start(Endpoint endpoint) {
  auto listener = co_await Listener::bind(endpoint);
  if (!listener) co_return pass_on(listener);
  if (const auto listening = listener->listen(); !listening) co_return pass_on(listening);
  endpoint.port = listener->address().port();
  is_on_loopback_ = listener->address().endpoint().is_loopback();
  listener_ = std::move(*listener);
  running_.spawn(keep_accepting());
  co_return endpoint;
}

Task<void> Server::stop() {
  stopping_.request();
  if (listener_) listener_->cancel_accept();
  for (Socket* socket : sockets_) socket->shut_down();
  co_await running_.drain();
  listener_.reset();
}

Task<void> Server::keep_accepting() {
  while (!stopping_.requested()) {
    auto socket = co_await listener_->accept();
    if (!socket) {
      co_await stopping_.sleep_for(10ms);
    } else if (sockets_.size() < max_visitors && !stopping_.requested()) {
      running_.spawn(serve(std::move(*socket)));
    }
  }
}

Task<void> Server::serve(Socket socket) {
  sockets_.insert(&socket);
  Timer deadline([&socket] { socket.shut_down(); });
  deadline.arm_in(time_to_ask);
  if (co_await greet(socket)) co_await converse(socket, deadline);
  sockets_.erase(&socket);
}

Task<bool> Server::greet(Socket& socket) const {
  const auto first = co_await socket.peek(1);
  if (!first || tls_ == nullptr || first->front() != Tls::first_byte) co_return true;
  co_return (co_await tls_->accept(socket)).has_value();
}

Task<void> Server::converse(Socket& socket, Timer& deadline) {
  const std::string head = co_await receive_head(socket);
  deadline.arm_in(time_to_read);

  std::optional<httplib::Request> asked;
  if (absl::StrContains(head, "\r\n\r\n")) {
    asked = co_await run_blocking([&head] { return Parser().parse(head); });
  }
  Response response{400, "this is not an HTTP request, or its head is too long\n"};
  if (asked && asked->method != "GET" && asked->method != "HEAD") {
    response = {405, "nothing can be changed here: use GET\n"};
  } else if (asked) {
    const bool is_foreign = is_on_loopback_ && !names_loopback(asked->get_header_value("Host"));
    Request request{asked->path, asked->params, is_foreign, socket.peer_address(),
                    socket.is_encrypted()};
    read_login(asked->get_header_value("Authorization"), request);
    response = co_await site_.answer(request);
  }
  co_await send(socket, std::move(response), !asked || asked->method != "HEAD");
}

Task<void> Server::send(Socket& socket, Response response, bool with_body) {
  if (unsent_bytes_ > max_unsent_bytes && response.body.size() > max_head_bytes) {
    response = {503, "earlier answers have yet to be read\n"};
  }
  std::string head = fmt::format(
      "HTTP/1.1 {} \r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n"
      "Allow: GET, HEAD\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: default-src 'self'; frame-ancestors 'none'\r\n{}\r\n",
      response.status, response.content_type, response.body.size(),
      response.status == 401 ? "WWW-Authenticate: Basic realm=\"Ramjet\", charset=\"UTF-8\"\r\n"
                             : "");
  if (!with_body) response.body.clear();

  unsent_bytes_ += response.body.size();
  for (std::span<char> rest : {std::span(head), std::span(response.body)}) {
    while (!rest.empty()) {
      iovec piece{rest.data(), std::min(rest.size(), 256_KiB)};
      const auto sent = co_await socket.send_some({&piece, 1});
      rest = rest.subspan(sent.value_or(rest.size()));
    }
  }
  unsent_bytes_ -= response.body.size();
  response = {};

  // Closing with bytes unread would reset the connection, and could cost the peer its answer.
  socket.finish_sending();
  while ((co_await socket.receive(head)).value_or(0) > 0) {
  }
}

}  // namespace ramjet::http
