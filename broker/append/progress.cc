#include "broker/append/progress.h"

#include <algorithm>

#include "protocol/byte_reader.h"
#include "protocol/record.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checkpoint.h"

namespace ramjet::broker {
namespace {

constexpr std::int32_t format_version = 3;
constexpr std::int64_t fingerprint_bytes = 4096;

struct Contents {
  store::LogOffset log_end = 0;
  std::uint32_t fingerprint = 0;
  store::QueueOffset next_decision = 0;
  std::string_view state;
};

Result<Contents> parse(std::string_view bytes) {
  const auto contents = store::without_checksum(bytes);
  if (!contents) return fail(std::errc::bad_message, "its checksum is wrong");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    return fail(std::errc::not_supported, "it has format version {}, not {}", version,
                format_version);
  }
  return Contents{reader.number<store::LogOffset>(), reader.number<std::uint32_t>(),
                  reader.number<store::QueueOffset>(), reader.rest()};
}

}  // namespace

Progress::Progress(store::Store& store, std::string path, store::Decision decision)
    : store_(store),
      path_(std::move(path)),
      kind_(decision),
      began_as_replica_(!store.is_leading()) {}

/// A flaw in the file is for load() to report.
Task<void> Progress::open() {
  const auto topics = co_await store_.open_topics({std::string(store::decision_topic)});
  decisions_.queue = {topics.front(), static_cast<std::int32_t>(kind_)};
  if (!began_as_replica_) co_return;
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (file && file->has_value()) saved_log_end_ = parse(**file).value_or(Contents()).log_end;
}

Task<Result<std::optional<std::string>>> Progress::load() {
  saved_log_end_ = 0;
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (file && !file->has_value()) co_return std::nullopt;
  auto state = file ? co_await decode(**file) : pass_on(file);
  if (state) co_return std::move(*state);
  if (const auto gone = co_await discard(state.error().message); !gone) co_return pass_on(gone);
  co_return std::nullopt;
}

Task<Result<std::string>> Progress::decode(std::string_view bytes) {
  const auto saved = parse(bytes);
  if (!saved) co_return pass_on(saved);
  if (saved->log_end > store_.confirmed_end() ||
      !co_await decisions_.seek(store_, saved->next_decision))
    co_return fail(std::errc::bad_message, "it is ahead of the log");
  // A promotion that accepts a loss can replace log that was confirmed before a restart.
  if (began_as_replica_ && saved->log_end > store_.log_start() &&
      saved->fingerprint != co_await fingerprint_of_log(saved->log_end))
    co_return fail(std::errc::bad_message, "it was saved for another log");
  co_return std::string(saved->state);
}

Task<std::uint32_t> Progress::fingerprint_of_log(store::LogOffset end) {
  if (end <= store_.log_start()) co_return 0;
  const store::LogOffset start =
      std::max(end - fingerprint_bytes, store_.layout().segment_start(end - 1));
  const store::QueueEntry extent{start, static_cast<std::int32_t>(end - start)};
  const auto bytes = co_await store_.reader(this_core()).read({&extent, 1});
  co_return bytes ? protocol::masked_crc(bytes->view()) : 0;
}

Task<Result<void>> Progress::discard(std::string cause) {
  log::warn("rebuilding {} from the log: {}", path_, cause);
  auto done = co_await store_.disk().remove(path_);
  if (done) done = co_await store_.disk().sync_directory(store_.layout().own_directory());
  co_return done;
}

void Progress::note_outcome(const store::AppendBatch::Run& run) {
  if (run.outcome == store::AppendBatch::Outcome::stored && run.settles != 0 &&
      run.decision == kind_)
    ++decisions_.next;
}

Task<Progress::Sealed> Progress::seal(Buffer state) {
  const store::LogOffset log_end = store_.confirmed_end();
  Buffer contents;
  contents.append_big_endian(format_version);
  contents.append_big_endian(log_end);
  contents.append_big_endian(co_await fingerprint_of_log(log_end));
  contents.append_big_endian(decisions_.next);
  contents.append(state.view());
  co_return Sealed{store::with_checksum(std::move(contents)), changes_};
}

Task<Result<void>> Progress::save(Sealed sealed) {
  auto done = co_await save_after_log(store_, path_, std::move(sealed.contents));
  if (done) saved_changes_ = sealed.changes;
  co_return done;
}

Task<Result<void>> save_after_log(store::Store& store, std::string path, std::string contents) {
  auto done = co_await store.sync();
  if (!done) co_return done;
  done = co_await replace_state_file(store.disk(), path, contents);
  if (done || !is_out_of_space(done.error())) co_return done;
  co_await store.spend_reserve(done.error());
  co_return co_await replace_state_file(store.disk(), path, std::move(contents));
}

Failure not_caught_up() {
  return fail(std::errc::resource_unavailable_try_again,
              "this replica has yet to confirm the log that it had before its restart");
}

Failure still_held(std::string_view what, const store::Store& store, store::LogOffset held) {
  return fail(std::errc::resource_unavailable_try_again,
              "this replica keeps the {} at {} until its master has settled it or stored it again; "
              "a master does that before it expires the segment, so give it no longer a retention",
              what, store.layout().place_of(held));
}

}  // namespace ramjet::broker
