#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime/condition.h"
#include "runtime/gate.h"
#include "runtime/tls.h"

namespace ramjet::http {

/// A GET or a HEAD.
struct Request {
  /// Empty if it is absent.
  std::string parameter(const std::string& name) const;

  std::string path;
  std::multimap<std::string, std::string> query;
  /// Whether a browser may have been tricked into it by another site: the port is on loopback, and
  /// the Host header names something else.
  bool has_foreign_host = false;

  SocketAddress peer;
  bool is_encrypted = false;
  /// From basic authentication; empty without it.
  std::string user{};
  std::string password{};
};

struct Response {
  /// 401 has the browser ask for a user and a password.
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

class Site {
 public:
  virtual Task<Response> answer(const Request& request) = 0;

 protected:
  ~Site() = default;
};

/// Serves a site that changes nothing, one request a connection. Sockets and answers stay on the
/// core that owns it, so a slow peer holds up no other. Await stop() at the end.
class Server {
 public:
  /// With `tls`, which must outlive it, the port takes HTTPS as well.
  Server(Site& site, const Tls* tls) : site_(site), tls_(tls) {}

  /// Yields where it listens.
  Task<Result<Endpoint>> start(Endpoint endpoint);
  Task<void> stop();

 private:
  Task<void> keep_accepting();
  Task<void> serve(Socket socket);
  /// Shakes hands if the peer begins to. Yields false if that fails.
  Task<bool> greet(Socket& socket) const;
  Task<void> converse(Socket& socket, Timer& deadline);
  Task<void> send(Socket& socket, Response response, bool with_body);

  Site& site_;
  const Tls* const tls_;
  std::optional<Listener> listener_;
  bool is_on_loopback_ = false;
  std::set<Socket*> sockets_;
  std::size_t unsent_bytes_ = 0;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::http
