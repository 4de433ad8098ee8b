#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/replication/elected/machine/context.h"

namespace ramjet::election {

/// The member whose epoch it is, as far as it knows. It ships the log, confirms what the whole set
/// holds, and changes the set.
class Master {
 public:
  /// The known record names it, and its history has that epoch.
  explicit Master(Context& context);

  void on_tick();
  void on_message(LinkId link, const Message& message);
  void on_shipped(LinkId link);
  void on_link_lost(LinkId link);
  void on_reading(bool is_answer);
  void on_log_progress();
  void on_leading();

  /// Has it make sure that etcd names it, and write its record again if etcd has lost that.
  void promote(bool accepts_loss);
  void forget_promotion() { wish_.reset(); }
  /// Has it hand over if it can, and then be finished.
  void retire();
  void hang_up_all();

  bool is_finished() const { return is_finished_; }
  /// Whether its broker has been told to lead, which cannot be undone.
  bool has_led() const { return has_led_; }
  bool acknowledges() const { return is_leading_ && refusal_.empty() && !is_stalled(); }
  std::string trouble() const;
  const Record& record() const { return record_; }
  const std::vector<Peer>& peers() const { return peers_; }

 private:
  struct Handover {
    /// None if it retires without one.
    LinkId successor = LinkId::none;
    LogOffset final_end = 0;
    bool is_offered = false;
    int ticks = 0;
  };

  // The links, in master_links.cc.
  Peer* peer_on(LinkId link);
  Peer& peer_in(const Seat& seat);
  void greet(LinkId link, const Hello& hello);
  std::string objection_to(const Hello& hello) const;
  bool accept(Peer& peer, const Fetch& fetch);
  bool accept(Peer& peer, const Ack& ack);
  void unlink(Peer& peer);
  void ship(Peer& peer);

  // The in-sync set, in master_set.cc.
  bool is_fit(const Peer& peer) const;
  bool is_short_handed() const;
  bool is_stalled() const;
  std::vector<Seat> wanted_set() const;
  void review_set();
  void propose(std::vector<Seat> set);
  void adopt(const Record& record);
  void restore_record();

  // The broker.
  void advance();
  void renew_lease();
  void gate_appends();
  void consider_handover(Peer& peer);
  void begin_handover(LinkId successor);
  void advance_handover();
  void lose_successor();
  void end_handover();

  Context& context_;
  Host& host_ = context_.host;
  Record record_;
  const LogOffset inherited_end_ = host_.log().end;
  std::vector<Peer> peers_;
  Instant beat_ = host_.now();

  /// The revision at which a swap was tried whose outcome is not known.
  std::optional<std::int64_t> unsettled_swap_;
  bool has_etcd_failed_this_tick_ = false;
  bool is_record_lost_ = false;
  std::optional<Wish> wish_;

  bool has_led_ = false;
  bool is_leading_ = false;
  std::string_view refusal_;
  std::optional<Handover> handover_;
  bool is_retiring_ = false;
  bool is_finished_ = false;
};

}  // namespace ramjet::election
