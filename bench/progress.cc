#include "bench/progress.h"

#include "bench/figures.h"
#include "runtime/printable.h"

namespace ramjet::bench {

void Progress::update(Instant time, const Status& status) {
  if (!status.first_error.empty() && !std::exchange(has_shown_error_, true)) {
    fmt::print(stderr, "first error: {}\n", printable(status.first_error));
  }
  const auto whole_seconds = (time - start_) / 1s;
  if (whole_seconds == (shown_at_ - start_) / 1s) return;

  const auto describe = [&](std::string_view verb, const Counts& present, const Counts& past) {
    const auto messages = static_cast<double>(present.messages - past.messages);
    const std::uint64_t errors = present.errors - past.errors;
    return fmt::format("  {} {:>9}/s{}", verb, grouped(messages / in_seconds(time - shown_at_)),
                       errors > 0 ? fmt::format(", {} errors", grouped(errors)) : "");
  };
  fmt::print(stderr, "{:>4} s{}{}{}\n", whole_seconds,
             workload_.sends() ? describe("sent", status.counts.sent, shown_.sent) : "",
             workload_.reads() ? describe("received", status.counts.received, shown_.received) : "",
             shown_at_ < start_ + workload_.warmup ? "  (warm-up)" : "");
  shown_at_ = time;
  shown_ = status.counts;
}

}  // namespace ramjet::bench
