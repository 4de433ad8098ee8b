#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "broker/replication/elected/machine/record.h"
#include "runtime/clock.h"

// What is said on a link, which a replica opens to its master:
//
//   replica   Hello          Fetch       Ack  Ack  ...   [AskHandover]
//   master          Welcome        Data  Data ...                      [Offer]

namespace ramjet::election {

struct Hello {
  std::string group;
  Seat seat;
  std::int64_t segment_size = 0;
  /// It will not stand for master until it has heard nothing for this long.
  Duration patience{};

  bool operator==(const Hello&) const = default;
};

struct Welcome {
  History history;
  LogOffset log_start = 0;
  LogOffset log_end = 0;

  bool operator==(const Welcome&) const = default;
};

/// From a master, in place of a Welcome or an Offer. From a replica that is stopping, its last
/// word.
struct Refusal {
  std::string reason;

  bool operator==(const Refusal&) const = default;
};

/// Asks for the log from there on. It acknowledges nothing.
struct Fetch {
  LogOffset from = 0;

  bool operator==(const Fetch&) const = default;
};

/// The next bytes of the log. One comes each tick, if need be with none.
struct Data {
  LogOffset offset = 0;
  LogOffset confirmed_end = 0;
  /// The master's last tick, by its own clock.
  Instant beat;
  /// The master misses a member, which may have deposed it.
  bool is_short_handed = false;
  std::string_view bytes{};

  bool operator==(const Data&) const = default;
};

struct Ack {
  LogOffset log_end = 0;
  /// The last that it has heard.
  Instant beat;
  /// It has the state outside the log too, and could take over.
  bool is_ready = false;

  bool operator==(const Ack&) const = default;
};

struct AskHandover {
  bool operator==(const AskHandover&) const = default;
};

/// All of the log is confirmed, and the replica may take over without waiting.
struct Offer {
  LogOffset confirmed_end = 0;

  bool operator==(const Offer&) const = default;
};

/// A message's place here is its code on the wire.
using Message = std::variant<Hello, Welcome, Refusal, Fetch, Data, Ack, AskHandover, Offer>;

}  // namespace ramjet::election
