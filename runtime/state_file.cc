#include "runtime/state_file.h"

#include <filesystem>

namespace ramjet {

std::string directory_of(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

Task<Result<std::optional<std::string>>> read_state_file(Disk& disk, std::string path) {
  const auto file = co_await disk.open(std::move(path), OpenMode::read);
  if (!file && is_missing(file.error())) co_return std::nullopt;
  if (!file) co_return pass_on(file);
  const auto size = co_await (*file)->size();
  if (!size) co_return pass_on(size);
  std::string contents(*size, '\0');
  if (const auto read = co_await (*file)->read(0, contents); !read) co_return pass_on(read);
  co_return std::move(contents);
}

Task<Result<void>> replace_state_file(Disk& disk, std::string path, std::string contents,
                                      OpenMode mode) {
  const std::string draft_path = path + ".tmp";
  const auto draft = co_await disk.open(draft_path, mode);
  if (!draft) co_return pass_on(draft);
  auto done = co_await (*draft)->resize(0);
  if (done) done = co_await (*draft)->write(0, contents);
  if (done) done = co_await (*draft)->sync();
  if (done) done = co_await disk.rename(draft_path, path);
  if (done) done = co_await disk.sync_directory(directory_of(path));
  co_return done;
}

Task<Result<void>> make_durable_directories(Disk& disk, std::string path) {
  const auto names = co_await disk.list(path);
  const std::string parent = directory_of(path);
  if (names) {
    // Whoever made it may have been killed before the sync. A parent that we may not even open is
    // not one that we have changed.
    const auto synced = co_await disk.sync_directory(parent);
    co_return synced || synced.error().code == std::errc::io_error ? synced : Result<void>();
  }
  if (!is_missing(names.error()) || parent == path) co_return pass_on(names);
  auto done = co_await make_durable_directories(disk, parent);
  if (done) done = co_await disk.make_directories(path);
  if (done) done = co_await disk.sync_directory(parent);
  co_return done;
}

}  // namespace ramjet
