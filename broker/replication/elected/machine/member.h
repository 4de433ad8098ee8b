#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "broker/replication/elected/machine/candidate.h"
#include "broker/replication/elected/machine/master.h"
#include "broker/replication/elected/machine/replica.h"

namespace ramjet::election {

/// One broker's share of the election protocol. It does no I/O and reads no clock: its Host tells
/// it what has happened, and is told what to do.
///
///   Replica -> Candidate -> Master -> leaves, and its broker starts over
///      ^-----------+-----------+      (a master that has not led need not)
class Member {
 public:
  struct Status {
    bool is_master = false;
    bool is_healthy = false;
    std::string trouble;
    /// They last until the next call.
    const Record* record = nullptr;
    std::span<const Peer> peers{};
  };

  /// Updates the dossier that a start has found. Sync the log, and save the result, before making
  /// a Member of it.
  static Dossier reopen(Dossier dossier, const Rules& rules, const Settings& settings,
                        std::string_view boot, LogOffset log_end);

  /// Updates the last dossier that was saved, once the member has left and its log is synced.
  static Dossier close(Dossier dossier, LogOffset log_end);

  /// The rules and the host must outlive it.
  Member(Settings settings, const Rules& rules, Host& host, Dossier dossier);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  /// See Settings::tick().
  void on_tick();
  /// A link that it has not heard of is one that a peer has made.
  void on_message(LinkId link, const Message& message);
  void on_shipped(LinkId link);
  void on_link_lost(LinkId link);
  /// The record after a read or a swap, or nothing if etcd gave no answer.
  void on_reading(std::optional<Reading> reading);
  void on_log_progress();
  void on_chores_done();
  void on_mismatch(LinkId link);
  void on_copied(LinkId link, Round round, bool succeeded);
  void on_leading();

  /// The operator wants it to be master. The wish stands until it is, is refused, or is forgotten.
  void promote(bool accepts_loss);
  void forget_promotion();

  /// Has it leave, within the failover timeout or so. A master hands over first.
  void retire();

  Status status() const;
  const Dossier& dossier() const { return context_.dossier; }

 private:
  struct Gone {};

  template <typename Role>
  Role* as() {
    return std::get_if<Role>(&role_);
  }
  void change_role();
  void leave();
  void replay_early_hellos();

  Context context_;
  std::variant<Gone, Replica, Candidate, Master> role_;
  /// From replicas that learned of a candidate's win before it was ready.
  std::map<LinkId, Hello> early_hellos_;
  int ticks_since_reading_ = 0;
  bool is_retiring_ = false;
};

}  // namespace ramjet::election
