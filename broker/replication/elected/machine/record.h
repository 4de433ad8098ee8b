#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/replication/elected/machine/history.h"

namespace ramjet::election {

/// broker.id
using MemberId = std::int64_t;
/// Random. A store that is wiped or copied gets another.
using StoreId = std::uint64_t;

struct Address {
  std::string host;
  std::uint16_t client_port = 0;
  std::uint16_t replication_port = 0;

  bool operator==(const Address&) const = default;
};

/// A place in the group. It belongs to a store, since that is what holds the messages.
struct Seat {
  MemberId id = 0;
  StoreId store = 0;
  Address address;

  bool is_valid() const { return id > 0 && !address.host.empty() && address.host.size() < 256; }
  bool is(const Seat& other) const { return id == other.id && store == other.store; }
  /// No set may have both.
  bool clashes_with(const Seat& other) const { return id == other.id || store == other.store; }

  bool operator==(const Seat&) const = default;
};

/// All that the group keeps in etcd.
struct Record {
  static constexpr std::size_t max_members = 32;

  Epoch epoch;
  /// The master's seat is always there, and comes first. The rest are in the order of their ids.
  std::vector<Seat> in_sync;

  const Seat& master() const { return in_sync.front(); }
  bool seats(const Seat& seat) const;
  /// For people: "1, 2, 3".
  std::string ids() const;

  bool operator==(const Record&) const = default;
};

/// What etcd held at some moment.
struct Reading {
  std::int64_t revision = 0;
  std::optional<Record> record;
};

}  // namespace ramjet::election
