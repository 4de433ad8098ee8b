#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime/condition.h"
#include "runtime/gate.h"
#include "runtime/semaphore.h"
#include "runtime/socket.h"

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
};

struct Response {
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
  explicit Server(Site& site) : site_(site) {}

  /// Yields where it listens.
  Task<Result<Endpoint>> start(Endpoint endpoint);
  Task<void> stop();

 private:
  Task<void> keep_accepting();
  Task<void> serve(Socket socket);
  Task<void> send(Socket& socket, Response response, bool with_body);

  Site& site_;
  std::optional<Listener> listener_;
  bool is_on_loopback_ = false;
  std::set<Socket*> sockets_;
  std::size_t unsent_bytes_ = 0;
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::http
