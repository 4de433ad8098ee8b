#include "bench/tally.h"

#include <algorithm>

#include "bench/figures.h"

namespace ramjet::bench {

void Tally::add_errors(std::uint64_t count, const protocol::Header& refusal) {
  counts.errors += count;
  if (!first_error.empty()) return;
  first_error =
      fmt::format("code {}{}{}", refusal.code, refusal.remark.empty() ? "" : ": ", refusal.remark);
}

void Tally::add_errors(std::uint64_t count, std::string_view cause) {
  counts.errors += count;
  if (first_error.empty()) first_error = cause;
}

void Tally::add_early(std::uint64_t count, Duration lead) {
  add_errors(count, fmt::format("a timer {} early", with_unit(lead)));
}

void Tally::merge(const Tally& other) {
  counts += other.counts;
  latency.merge(other.latency);
  last_answer = std::max(last_answer, other.last_answer);
  if (first_error.empty()) first_error = other.first_error;
}

}  // namespace ramjet::bench
