#include "broker/append/progress.h"

#include "protocol/byte_reader.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checksum.h"

namespace ramjet::broker {
namespace {

constexpr std::int32_t format_version = 3;

}  // namespace

Progress::Progress(store::Store& store, std::string path, store::Decision decision)
    : store_(store), path_(std::move(path)), kind_(decision) {}

Task<Result<std::optional<std::string>>> Progress::load() {
  const auto topics = co_await store_.open_topics({std::string(store::decision_topic)});
  decisions_.queue = {topics.front(), static_cast<std::int32_t>(kind_)};
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (file && !file->has_value()) co_return std::nullopt;
  auto state = file ? co_await decode(**file) : pass_on(file);
  if (state) co_return std::move(*state);
  if (const auto gone = co_await discard(state.error().message); !gone) co_return pass_on(gone);
  co_return std::nullopt;
}

Task<Result<std::string>> Progress::decode(std::string_view bytes) {
  const auto contents = store::without_checksum(bytes);
  if (!contents) co_return fail(std::errc::bad_message, "its checksum is wrong");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    co_return fail(std::errc::not_supported, "it has format version {}, not {}", version,
                   format_version);
  }
  if (reader.number<store::LogOffset>() > store_.confirmed_end() ||
      !co_await decisions_.seek(store_, reader.number<store::QueueOffset>()))
    co_return fail(std::errc::bad_message, "it is ahead of the log");
  co_return std::string(reader.rest());
}

Task<Result<void>> Progress::discard(std::string cause) {
  log::warn("{} will be rebuilt from the log: {}", path_, cause);
  auto done = co_await store_.disk().remove(path_);
  if (done) done = co_await store_.disk().sync_directory(store_.layout().own_directory());
  co_return done;
}

void Progress::note_outcome(const store::AppendBatch::Run& run) {
  if (run.outcome == store::AppendBatch::Outcome::stored && run.settles != 0 &&
      run.decision == kind_)
    ++decisions_.next;
}

Progress::Sealed Progress::seal(const Buffer& state) const {
  Buffer contents;
  contents.append_big_endian(format_version);
  contents.append_big_endian(store_.confirmed_end());
  contents.append_big_endian(decisions_.next);
  contents.append(state.view());
  return {store::with_checksum(std::move(contents)), changes_};
}

Task<Result<void>> Progress::save(Sealed sealed) {
  auto done = co_await save_after_log(store_, path_, std::move(sealed.contents));
  if (done) saved_changes_ = sealed.changes;
  if (done || !is_out_of_space(done.error())) co_return done;
  co_return co_await discard(done.error().message);
}

Task<Result<void>> save_after_log(store::Store& store, std::string path, std::string contents) {
  auto done = co_await store.sync();
  if (!done) co_return done;
  done = co_await replace_state_file(store.disk(), path, contents);
  if (done || !is_out_of_space(done.error())) co_return done;
  co_await store.spend_reserve(done.error());
  co_return co_await replace_state_file(store.disk(), path, std::move(contents));
}

Failure still_held(std::string_view what, const store::Store& store, store::LogOffset held) {
  return fail(std::errc::resource_unavailable_try_again,
              "this replica keeps the {} at {} until its master has settled it or stored it again; "
              "a master does that before it expires the segment, so give it no longer a retention",
              what, store.layout().place_of(held));
}

}  // namespace ramjet::broker
