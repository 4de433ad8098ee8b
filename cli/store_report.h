#pragma once

#include <array>
#include <cstdint>

#include "cli/store_job.h"
#include "protocol/bodies/json_writer.h"
#include "store/offline/verify.h"

namespace ramjet::cli {

/// Verifies a store, and prints each finding as it comes.
class StoreReport final : private store::offline::Observer {
 public:
  using Remedy = store::offline::Remedy;

  StoreReport(store::offline::StoppedStore& store, bool json) : store_(store), json_(json) {}

  Task<Result<store::offline::Verified>> verify();

  std::int64_t count(Remedy remedy) const { return counts_[static_cast<std::size_t>(remedy)]; }

  /// Whether it is of a kind that Ramjet does not take over.
  bool is_variant() const { return is_variant_; }

  /// The members of the last object, whose kind is "summary".
  void write_summary(protocol::JsonWriter& json, const store::offline::Verified& verified) const;
  /// "300 bytes of the log in 2 places, and 3 messages that queues are known to have had"
  std::string losses() const;

  /// Fails if there is something that neither a start nor a repair can mend.
  Result<void> check_nothing_is_left() const;

 private:
  void found(const store::offline::Finding& finding) override;
  void advanced(std::int64_t done, std::int64_t total) override { meter_.show(done, total); }

  template <typename Table>
  Task<std::optional<Table>> check_json_file(std::string name,
                                             Result<Table> (*parse)(std::string_view));
  Task<void> check_json_files();
  void report_file(std::string path, Remedy remedy, std::string cause);

  store::offline::StoppedStore& store_;
  const bool json_;
  ProgressMeter meter_{"checking the log"};
  std::array<std::int64_t, 3> counts_{};
  bool is_variant_ = false;
  std::int64_t stretches_ = 0;
  std::int64_t damaged_bytes_ = 0;
  std::int64_t lost_messages_ = 0;
};

}  // namespace ramjet::cli
