#pragma once

#include <cstdint>

#include "broker/replication/elected/machine/context.h"

namespace ramjet::election {

/// A member that follows nobody while it tries to swap in the next epoch, with itself as master.
class Candidate {
 public:
  enum class Step : std::uint8_t { settling, swapping, saving, won, lost };

  explicit Candidate(Context& context);

  void on_chores_done();
  void on_reading(bool is_answer);

  Step step() const { return step_; }

 private:
  Record propose() const;

  Context& context_;
  const Record proposal_ = propose();
  Step step_ = Step::settling;
  bool has_retried_ = false;
};

}  // namespace ramjet::election
