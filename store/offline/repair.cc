#include "store/offline/repair.h"

#include <algorithm>

#include "runtime/state_file.h"
#include "runtime/units.h"
#include "store/filler.h"
#include "store/framing.h"
#include "store/offline/cuts.h"
#include "store/rebuild.h"

namespace ramjet::store::offline {
namespace {

constexpr std::int64_t min_filler = min_record_bytes;
constexpr std::int64_t max_filler = 1_MiB;

/// The filler or the blank that goes at `place`. What it leaves of the stretch can be covered too.
std::string cover_at(LogOffset place, const Stretch& stretch, bool ends_segment) {
  const std::int64_t room =
      stretch.end - place - (ends_segment ? std::int64_t{protocol::blank_bytes} : 0);
  if (ends_segment && room < min_filler) return encode_blank(stretch.end - place);
  const std::int64_t size = room <= max_filler ? room : std::min(max_filler, room - min_filler);
  return encode_filler(place, size, stretch.store_time_ms);
}

class Repair final : public Observer {
 public:
  Repair(const StoppedStore& store, Observer& observer)
      : store_(store), disk_(store.disk), layout_(store.layout), observer_(observer) {}

  Task<Result<void>> run(Verified verified) {
    // The key index may have got as far as the middle of a stretch. The request syncs its removal.
    auto done = co_await disk_.remove(layout_.index_note_file());
    if (done) done = co_await ask_for_rebuild(disk_, layout_);
    if (done) done = co_await make_durable_directories(disk_, layout_.log_directory());
    if (done) done = co_await cover_all(verified.stretches);
    while (done && verified.has_more_stretches) {
      auto rest = co_await verify(store_, *this);
      if (!rest) co_return pass_on(rest);
      verified = std::move(*rest);
      done = co_await cover_all(verified.stretches);
    }
    for (const LogOffset start : verified.short_segments) {
      if (done) done = co_await cover({start, start});
    }
    if (done) done = co_await cuts_.mark_finished();
    co_return done;
  }

 private:
  void found(const Finding&) override {}
  void advanced(std::int64_t done, std::int64_t total) override { observer_.advanced(done, total); }

  Task<Result<void>> cover_all(const std::vector<Stretch>& stretches) {
    for (const Stretch& stretch : stretches) total_bytes_ += stretch.length();
    for (const Stretch& stretch : stretches) {
      auto done = co_await cuts_.keep(stretch);
      if (done) done = co_await cover(stretch);
      if (!done) co_return done;
    }
    co_return {};
  }

  /// It also gives the stretch's segment its size.
  Task<Result<void>> cover(Stretch stretch) {
    const LogOffset segment_start = layout_.segment_start(stretch.start);
    const bool ends_segment = stretch.end == layout_.segment_end(stretch.start);
    const auto file = co_await disk_.open(layout_.segment_file(segment_start), OpenMode::write);
    if (!file) co_return pass_on(file);
    Result<void> done;
    for (LogOffset place = stretch.start; done && place < stretch.end;) {
      const std::string bytes = cover_at(place, stretch, ends_segment);
      done = co_await (*file)->write(place - segment_start, bytes);
      place += std::ssize(bytes);
      advanced(covered_bytes_ += std::ssize(bytes), total_bytes_);
    }
    if (done) done = co_await (*file)->allocate(layout_.segment_size());
    if (done) done = co_await (*file)->sync();
    if (done) done = co_await disk_.sync_directory(layout_.log_directory());
    co_return done;
  }

  const StoppedStore& store_;
  Disk& disk_;
  const Layout& layout_;
  Observer& observer_;
  Cuts cuts_{store_};
  std::int64_t total_bytes_ = 0;
  std::int64_t covered_bytes_ = 0;
};

}  // namespace

Task<Result<void>> repair(const StoppedStore& store, Verified verified, Observer& observer) {
  Repair work(store, observer);
  co_return co_await work.run(std::move(verified));
}

}  // namespace ramjet::store::offline
