#include "store/offline/cuts.h"

#include <algorithm>

#include "protocol/byte_reader.h"
#include "runtime/state_file.h"
#include "runtime/units.h"
#include "store/checksum.h"
#include "store/offline/log_window.h"

namespace ramjet::store::offline {

Task<Result<void>> Cuts::keep(Stretch stretch) {
  const Stretch kept = co_await unfinished();
  if (kept.start <= stretch.start && stretch.end <= kept.end) co_return {};

  const std::string first_choice = directory() + "/" + file_name_at(stretch.start);
  std::string path = first_choice;
  for (int again = 1; co_await size_of_file(disk_, path); ++again) {
    path = fmt::format("{}.{}", first_choice, again);
  }
  Buffer note;
  note.append_big_endian(stretch.start);
  note.append_big_endian(stretch.end);

  const std::string draft = directory() + "/draft";
  auto done = co_await make_durable_directories(disk_, directory());
  if (done) done = co_await copy(stretch, draft);
  if (done) done = co_await disk_.rename(draft, path);
  if (done) done = co_await disk_.sync_directory(directory());
  if (done) done = co_await replace_state_file(disk_, note_path(), with_checksum(std::move(note)));
  co_return done;
}

Task<Stretch> Cuts::unfinished() {
  const auto file = co_await read_state_file(disk_, note_path());
  if (!file || !file->has_value()) co_return Stretch{};
  protocol::ByteReader note(without_checksum(**file).value_or(""));
  co_return Stretch{note.number<LogOffset>(), note.number<LogOffset>()};
}

Task<Result<void>> Cuts::mark_finished() {
  if (!co_await size_of_file(disk_, note_path())) co_return {};
  auto done = co_await disk_.remove(note_path());
  if (done) done = co_await disk_.sync_directory(directory());
  co_return done;
}

/// Zeros become holes, so that a missing segment takes no space.
Task<Result<void>> Cuts::copy(Stretch stretch, std::string path) {
  constexpr std::int64_t block_bytes = 1_MiB;
  const auto file = co_await disk_.open(std::move(path), OpenMode::write);
  if (!file) co_return pass_on(file);
  LogWindow window(disk_, layout_, 0);
  auto done = co_await (*file)->resize(0);
  for (LogOffset next = stretch.start; done && next < stretch.end; next += block_bytes) {
    const auto bytes = co_await window.at(next, std::min(block_bytes, stretch.end - next));
    if (!bytes) co_return pass_on(bytes);
    if (!is_all_zeros(*bytes)) done = co_await (*file)->write(next - stretch.start, *bytes);
  }
  if (done) done = co_await (*file)->resize(stretch.length());
  if (done) done = co_await (*file)->sync();
  co_return done;
}

}  // namespace ramjet::store::offline
