#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "broker/replication/elected/machine/dossier.h"
#include "broker/replication/elected/machine/messages.h"

namespace ramjet::election {

/// Never reused.
enum class LinkId : std::uint64_t { none };

struct LogView {
  LogOffset start = 0;
  /// It follows Host::confirm() at once.
  LogOffset confirmed_end = 0;
  LogOffset end = 0;
};

/// The occasions for a round of copying the state outside the log.
enum class Round : std::uint8_t { first, last };

/// The world, as a Member sees it: a broker or a simulator. No call waits, and none calls the
/// Member back before it has returned.
class Host {
 public:
  virtual Instant now() const = 0;
  virtual std::uint64_t random() = 0;
  /// A line for the operator's log.
  virtual void note(std::string_view event) = 0;

  // Links. One that fails, or cannot be made, leads to on_link_lost().

  virtual LinkId dial(const Address& address) = 0;
  virtual void send(LinkId link, const Message& message) = 0;
  /// Sends `data` with that many bytes of the log, and leads to on_shipped().
  virtual void ship(LinkId link, const Data& data, std::int64_t bytes) = 0;
  /// What was sent may still arrive. The Member hears no more of this link.
  virtual void hang_up(LinkId link) = 0;

  // etcd, one call at a time. Each leads to on_reading().

  virtual void read_record() = 0;
  virtual void swap_record(std::int64_t revision, const Record& record) = 0;

  // The log.

  virtual LogView log() const = 0;
  virtual void confirm(LogOffset offset) = 0;

  // Chores, which the disk does in order; on_chores_done() follows when none is left. Each is
  // durable before the next begins, but take() only as far as the flush setting says.

  virtual void take(LinkId link, LogOffset offset, std::string_view bytes) = 0;
  /// Leads to on_mismatch() unless the log has those bytes there.
  virtual void compare(LinkId link, LogOffset offset, std::string_view bytes) = 0;
  /// Drops any part of a record, and brings all else that was taken within the log's end.
  virtual void finish_taking() = 0;
  virtual void truncate(LogOffset offset) = 0;
  virtual void start_at(LogOffset offset) = 0;
  virtual void save(const Dossier& dossier) = 0;

  // A replica's broker.

  virtual void copy_from(const std::optional<Address>& master) = 0;
  /// Leads to on_copied().
  virtual void await_copy(LinkId link, Round round, Duration patience) = 0;

  // The answers to Member::promote(). They may also come unasked.

  virtual void grant_promotion(Epoch epoch) = 0;
  virtual void refuse_promotion(std::string_view reason) = 0;
  /// A refusal that accepting the loss would overcome.
  virtual void warn_of_loss(std::string_view loss) = 0;

  // A master's broker.

  /// Has it take sends, and leads to on_leading().
  virtual void lead(Epoch epoch) = 0;
  virtual void stay_undisputed_until(Instant deadline) = 0;
  /// An empty reason ends the refusal. Yields where the log will end.
  virtual LogOffset refuse_appends(std::string_view reason) = 0;
  virtual void dismiss_sends(std::string_view reason) = 0;
  /// The Member has done all that it will. If the broker is not stopping, it starts over.
  virtual void leave() = 0;

 protected:
  ~Host() = default;
};

}  // namespace ramjet::election
