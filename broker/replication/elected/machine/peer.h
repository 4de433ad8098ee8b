#pragma once

#include <optional>

#include "broker/replication/elected/machine/host.h"
#include "broker/replication/elected/machine/settings.h"

namespace ramjet::election {

/// What a master knows of a replica that is in the set, may be, or has a link.
struct Peer {
  Seat seat;

  /// The record has it, as far as the master knows.
  bool is_member = false;
  /// A swap that has it may have happened, or may yet.
  bool is_proposed = false;
  /// It keeps pace, so the master waits for it: else it might trail the confirmed end for ever.
  bool is_joining = false;

  /// Nothing until it has acknowledged on its latest link.
  Ack acked{.log_end = -1};
  /// Where the log ended when it last caught up with such a goal, and how long ago that was.
  LogOffset goal = 0;
  int late_ticks = 0;

  /// It will not stand for master before then.
  Instant promised_until = Instant::min();
  /// An Offer has freed it from its promises for the beats up to this one.
  Instant released_at;

  struct Link {
    LinkId id = LinkId::none;
    Duration patience{};
    int silent_ticks = 0;
    /// Nothing before its Fetch.
    std::optional<LogOffset> sent_end;
    Instant sent_beat;
    bool is_shipping = false;
  } link;
  bool has_hung_up = false;

  bool is_linked() const { return link.id != LinkId::none; }
  bool is_awaited() const { return is_member || is_proposed || is_joining; }
  bool is_missing() const { return has_hung_up || late_ticks > removal_ticks; }
  bool keeps_pace() const { return is_linked() && late_ticks <= pace_ticks; }
};

}  // namespace ramjet::election
