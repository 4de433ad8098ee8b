#include "runtime/backed_file.h"

#include "runtime/log.h"
#include "runtime/state_file.h"

namespace ramjet {
namespace {

std::string backup_of(const std::string& path) { return path + ".bak"; }

/// Not so for a lack of permission or of descriptors, which says nothing about the contents.
bool is_lost(const Error& error) {
  return is_missing(error) || error.code == std::errc::bad_message ||
         error.code == std::errc::io_error;
}

Task<Result<void>> overwrite(Disk& disk, std::string path, std::string_view contents) {
  const auto file = co_await disk.open(std::move(path), OpenMode::write);
  if (!file) co_return pass_on(file);
  auto done = co_await (*file)->write(0, contents);
  if (done) done = co_await (*file)->resize(contents.size());
  if (done) done = co_await (*file)->sync();
  co_return done;
}

}  // namespace

Task<Result<bool>> BackedFile::load(Parse parse) {
  const auto newer = co_await read(path_, parse);
  exists_ = newer.has_value();
  if (newer) co_return true;
  if (!is_lost(newer.error())) co_return pass_on(newer);

  const std::string backup = backup_of(path_);
  const auto older = co_await read(backup, parse);
  if (!older) {
    if (is_missing(newer.error()) && is_missing(older.error())) co_return false;
    co_return fail(std::errc::bad_message,
                   "{}; and {}. Restore either, or remove both to start without what they held",
                   newer.error().message, older.error().message);
  }

  log::warn("falling back to {}: {}", backup, newer.error().message);
  if (!is_missing(newer.error())) {
    const std::string aside = path_ + ".damaged";
    if (const auto moved = co_await disk_.rename(path_, aside); !moved) co_return pass_on(moved);
    log::warn("kept the bad file as {}", aside);
  }
  co_return true;
}

Task<Result<void>> BackedFile::read(const std::string& path, const Parse& parse) {
  const auto text = co_await read_state_file(disk_, path);
  if (!text) co_return pass_on(text);
  if (!text->has_value())
    co_return fail(std::errc::no_such_file_or_directory, "{} is missing", path);
  const auto parsed = parse(**text);
  if (parsed) co_return {};
  co_return fail(std::errc::bad_message, "{} is damaged: {}", path, parsed.error().message);
}

Task<Result<void>> BackedFile::save(std::string_view contents) {
  const std::string backup = backup_of(path_);
  const std::string draft = path_ + ".tmp";
  if (exists_) {
    const auto reused = co_await disk_.rename(backup, draft);
    if (!reused && !is_missing(reused.error())) co_return reused;
  }
  // Until then, a power cut could give the draft's blocks one of their earlier names back.
  auto done = co_await disk_.sync_directory(directory_of(path_));
  if (done) done = co_await overwrite(disk_, draft, contents);
  if (done && exists_) {
    done = co_await disk_.rename(path_, backup);
    if (!done && is_missing(done.error())) done = {};
  }
  if (!done) co_return done;

  done = co_await disk_.rename(draft, path_);
  exists_ = done.has_value();
  if (done) done = co_await disk_.sync_directory(directory_of(path_));
  co_return done;
}

}  // namespace ramjet
