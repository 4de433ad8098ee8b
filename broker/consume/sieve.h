#pragma once

#include "broker/consume/scanner.h"
#include "broker/filter/sql_program.h"
#include "runtime/semaphore.h"
#include "store/log_reader.h"

namespace ramjet::broker {

/// Applies SQL92 filters for one core's pulls. That takes the records themselves, so it reads them
/// a step at a time, within a budget, and keeps none: a peer that does not read holds no memory.
class Sieve {
 public:
  explicit Sieve(store::LogReader& log) : log_(log) {}

  /// The scan that finds the candidates for `pull`.
  static Scan widened(Scan pull);

  /// Narrows what the widened scan has found to what answers `pull`.
  Task<Result<Findings>> sift(const sql::Program& filter, const Scan& pull, Findings candidates);

 private:
  store::LogReader& log_;
  Semaphore budget_{8_MiB};
};

}  // namespace ramjet::broker
