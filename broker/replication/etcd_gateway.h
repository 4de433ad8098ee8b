#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "broker/options.h"
#include "runtime/result.h"

namespace httplib {
class Client;
}

namespace ramjet::broker {

/// The JSON gateways of one etcd cluster. Its calls block, and are for one thread at a time.
class EtcdGateway {
 public:
  struct Answer {
    std::string json;
    /// An earlier try got no answer, so it may have been carried out too, or may yet be.
    bool is_repeat = false;
  };

  /// Reads the certificates and the key.
  static Result<std::unique_ptr<EtcdGateway>> open(const EtcdOptions& options);
  ~EtcdGateway();

  /// Tries the endpoints in turn, from the one that answered last, and signs in as needed.
  Result<Answer> post(const std::string& path, const std::string& json);

  /// Fails the call that is under way, and all later ones. Any thread may call it: it never blocks.
  void interrupt();

 private:
  struct Server {
    std::string url;
    std::unique_ptr<httplib::Client> client;
  };

  explicit EtcdGateway(const EtcdOptions& options);

  Result<std::string> post_as_user(Server& server, const std::string& path,
                                   const std::string& json);
  Result<void> sign_in(Server& server);
  Result<std::string> exchange(Server& server, const std::string& path, const std::string& json);
  void watch_socket(int socket);
  void cut_socket();

  const std::string user_;
  const std::string password_;
  std::vector<Server> servers_;
  std::size_t current_ = 0;
  std::string token_;

  std::atomic<bool> is_interrupted_ = false;
  /// A duplicate of the socket in use, or -1. Whoever takes it out closes it.
  std::atomic<int> socket_ = -1;
};

}  // namespace ramjet::broker
