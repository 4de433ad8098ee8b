#include "broker/append/progress.h"

#include "protocol/byte_reader.h"
#include "runtime/state_file.h"
#include "store/checkpoint.h"

namespace ramjet::broker {
namespace {

constexpr std::int32_t format_version = 1;
constexpr std::size_t decisions_per_read = 50'000;

}  // namespace

Progress::Progress(store::Store& store, std::string_view file_name, store::Decision decision)
    : store_(store),
      path_(fmt::format("{}/{}", store.layout().own_directory(), file_name)),
      decisions_{.index = static_cast<std::int32_t>(decision)} {}

Task<Result<Progress::Loaded>> Progress::load() {
  decisions_.topic = (co_await store_.open_topics({std::string(store::decision_topic)})).front();
  const auto file = co_await read_state_file(store_.disk(), path_);
  if (!file) co_return pass_on(file);

  Loaded loaded;
  store::QueueOffset next = 0;
  if (file->has_value()) {
    const auto contents = store::without_checksum(**file);
    if (!contents) co_return damaged();
    protocol::ByteReader reader(*contents);
    if (const auto version = reader.number<std::int32_t>(); version != format_version) {
      co_return fail(std::errc::not_supported,
                     "{} has format version {}, and this release of Ramjet reads only version {}",
                     path_, version, format_version);
    }
    next = reader.number<store::QueueOffset>();
    loaded.state = reader.rest();
  }

  const store::QueueOffset end = (co_await store_.range_of(decisions_)).max;
  if (next < 0 || next > end) co_return damaged();
  while (next < end) {
    const auto entries = co_await store_.entries_of(decisions_, next, decisions_per_read);
    if (!entries) co_return pass_on(entries);
    for (const store::QueueEntry& entry : *entries) loaded.settled.push_back(entry.tag_code);
    next += std::ssize(*entries);
  }
  co_return std::move(loaded);
}

Task<std::string> Progress::seal(Buffer state) {
  Buffer contents;
  contents.append_big_endian(format_version);
  contents.append_big_endian((co_await store_.range_of(decisions_)).max);
  contents.append(state.view());
  co_return store::with_checksum(std::move(contents));
}

Task<Result<void>> Progress::save(std::string sealed) {
  // The file must not know of records that a power cut could take from the log.
  auto done = co_await store_.sync();
  if (done) done = co_await replace_state_file(store_.disk(), path_, std::move(sealed));
  co_return done;
}

Failure Progress::damaged() const {
  return fail(
      std::errc::bad_message,
      "{} is damaged or does not match the log: remove it, and it will be rebuilt from the log",
      path_);
}

}  // namespace ramjet::broker
