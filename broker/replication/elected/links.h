#pragma once

#include <map>
#include <memory>
#include <string>

#include "broker/options.h"
#include "broker/replication/elected/machine/host.h"
#include "runtime/gate.h"
#include "runtime/log.h"
#include "runtime/socket.h"

namespace ramjet::store {
class ReplicatedLog;
}

namespace ramjet::election {

/// A member's connections, as Host describes them. Each holds at most a frame of the log to send,
/// and a buffer of what it has received.
class Links {
 public:
  class Client {
   public:
    virtual void on_message(LinkId link, const Message& message) = 0;
    /// Resumes when the bytes of the messages so far may be overwritten.
    virtual Task<void> digest() = 0;
    virtual void on_shipped(LinkId link) = 0;
    virtual void on_link_lost(LinkId link) = 0;

   protected:
    ~Client() = default;
  };

  Links(const broker::Options& options, store::ReplicatedLog& log, Client& client);
  ~Links();

  /// Ends them all, and refuses more.
  Task<void> stop();

  LinkId dial(const Address& address);
  /// Resumes when the link is over.
  Task<void> serve(Socket socket);

  /// A Data is followed by that many bytes of the log.
  void send(LinkId id, const Message& message, std::int64_t log_bytes = 0);
  void hang_up(LinkId id);

  /// Why the last one that it dialled was lost, if it never brought a message.
  const std::string& dial_failure() const { return dial_failure_; }

 private:
  struct Link;

  Link& add();
  Link* find(LinkId id);
  Task<void> connect(Link& link, Endpoint master);
  Task<Result<void>> converse(Link& link, std::size_t buffer_bytes);
  Task<Result<void>> keep_receiving(Link& link, std::size_t buffer_bytes);
  Task<void> keep_sending(Link& link);
  Task<Result<void>> send_next(Link& link);
  void lose(Link& link);
  void remove(Link& link);

  const broker::Options& options_;
  store::ReplicatedLog& log_;
  Client& client_;
  std::map<LinkId, std::unique_ptr<Link>> links_;
  std::uint64_t last_id_ = 0;
  bool is_stopping_ = false;
  std::string dial_failure_;
  log::Throttle warnings_;
  Condition removed_;
  Gate dialled_;
};

}  // namespace ramjet::election
