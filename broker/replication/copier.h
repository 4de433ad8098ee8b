#pragma once

#include <optional>
#include <vector>

#include "broker/role/copyable.h"
#include "runtime/gate.h"
#include "store/store.h"

namespace ramjet::broker {

/// Runs the rounds in which a replica copies its master's state from outside the log. It is for the
/// catalog's core. Await stop() at the end.
class Copier {
 public:
  Copier(const protocol::Security& security, store::Store& store, std::vector<Copyable*> states)
      : security_(security), store_(store), states_(std::move(states)) {}

  /// Gives up the round that is under way, unless that is the master already.
  void copy_from(std::optional<Endpoint> master);

  /// Resumes when a round that begins after this call has been adopted. Yields false at the
  /// deadline, or if the master changes.
  Task<bool> await_round(Instant deadline);

  /// Resumes when no state is being fetched or adopted, or ever will be.
  Task<void> end();
  Task<void> stop();

 private:
  /// The time for which one master is named.
  using Term = std::uint64_t;

  Task<void> copy_during(Term term, Endpoint master);
  Task<Result<void>> copy_rounds(Term term, protocol::Connection& connection);
  Task<Result<void>> copy_round(Term term, const Source& master);
  Task<void> rest_until(Term term, Instant deadline);

  const protocol::Security& security_;
  store::Store& store_;
  const std::vector<Copyable*> states_;

  std::optional<Endpoint> master_;
  Term term_ = 0;
  bool has_ended_ = false;
  /// This term's, while it has one.
  protocol::Connection* connection_ = nullptr;

  // Rounds are numbered from 1.
  std::uint64_t last_begun_ = 0;
  std::uint64_t last_adopted_ = 0;
  std::uint64_t last_awaited_ = 0;
  /// How long the last round's fetches took.
  Duration fetch_time_{};

  Semaphore touching_states_{1};
  Condition changed_;
  Gate copying_;
};

}  // namespace ramjet::broker
