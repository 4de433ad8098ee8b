#include "broker/append/progress.h"

#include "protocol/byte_reader.h"
#include "runtime/log.h"
#include "runtime/state_file.h"
#include "store/checkpoint.h"

namespace ramjet::broker {
namespace {

constexpr std::int32_t format_version = 2;

}  // namespace

Progress::Progress(store::Store& store, std::string path, store::Decision decision)
    : store_(store),
      path_(std::move(path)),
      decisions_{.index = static_cast<std::int32_t>(decision)} {}

Task<Result<std::optional<Progress::Saved>>> Progress::load() {
  decisions_.topic = (co_await store_.open_topics({std::string(store::decision_topic)})).front();
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (file && !file->has_value()) co_return std::nullopt;
  auto saved = file ? co_await decode(**file) : pass_on(file);
  if (saved) co_return std::move(*saved);
  if (const auto gone = co_await discard(saved.error().message); !gone) co_return pass_on(gone);
  co_return std::nullopt;
}

Task<Result<Progress::Saved>> Progress::decode(std::string_view bytes) {
  const auto contents = store::without_checksum(bytes);
  if (!contents) co_return fail(std::errc::bad_message, "its checksum is wrong");
  protocol::ByteReader reader(*contents);
  if (const auto version = reader.number<std::int32_t>(); version != format_version) {
    co_return fail(std::errc::not_supported, "it has format version {}, not {}", version,
                   format_version);
  }
  Saved saved{.decisions = {decisions_}};
  if (!co_await saved.decisions.seek(store_, reader.number<store::QueueOffset>()))
    co_return fail(std::errc::bad_message, "it is ahead of the log");
  saved.state = reader.rest();
  co_return std::move(saved);
}

Task<Result<void>> Progress::discard(std::string cause) {
  log::warn("{} will be rebuilt from the log: {}", path_, cause);
  auto done = co_await store_.disk().remove(path_);
  if (done) done = co_await store_.disk().sync_directory(store_.layout().own_directory());
  co_return done;
}

Task<Progress::Sealed> Progress::seal(Buffer state) {
  Buffer contents;
  contents.append_big_endian(format_version);
  contents.append_big_endian((co_await store_.range_of(decisions_)).max);
  contents.append(state.view());
  co_return Sealed{store::with_checksum(std::move(contents)), changes_};
}

Task<Result<void>> Progress::save(Sealed sealed) {
  // The file must not know of records that a power cut could take from the log.
  auto done = co_await store_.sync();
  if (!done) co_return done;
  done = co_await replace_state_file(store_.disk(), path_, sealed.contents);
  if (!done && is_out_of_space(done.error())) {
    co_await store_.spend_reserve(done.error());
    done = co_await replace_state_file(store_.disk(), path_, std::move(sealed.contents));
  }
  if (done) saved_changes_ = sealed.changes;
  if (done || !is_out_of_space(done.error())) co_return done;
  co_return co_await discard(done.error().message);
}

}  // namespace ramjet::broker
