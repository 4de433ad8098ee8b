#include "tests/simulation/state_files.h"

#include "runtime/state_file.h"

namespace ramjet::simulation {
namespace {

const std::string directory = "state";
const std::string plain_path = directory + "/plain";

/// Up to three sectors, so that it can tear, and now longer, now shorter.
std::string contents_of(unsigned version) {
  if (version == 0) return "missing";
  std::string contents(1 + version * 700 % 1500, static_cast<char>('a' + version % 26));
  return contents;
}

}  // namespace

Result<void> StateFiles::Versions::check(std::string_view contents) const {
  for (unsigned version = saved; version <= tried; ++version) {
    if (contents == contents_of(version)) return {};
  }
  return violation("a state file holds none of its versions {} to {}", saved, tried);
}

Task<void> StateFiles::load() {
  may_save_ = false;
  const auto made = co_await make_durable_directories(world_.disk, directory);
  if (!world_.found_space(made, "make a directory")) co_return;

  const auto plain = co_await read_state_file(world_.disk, plain_path);
  if (!world_.succeeded(plain, "read a state file")) co_return;
  world_.expect(plain_.check(plain->value_or(contents_of(0))));

  std::string backed = contents_of(0);
  backed_file_.emplace(world_.disk, directory + "/backed");
  const auto loaded = co_await backed_file_->load([&](std::string_view contents) {
    backed = contents;
    return Result<void>();
  });
  // A read that fails rightly leads to the older copy, from then on.
  if (world_.disk.has_given_error() && backed_.saved > 0) backed_.saved = 0;
  if (!world_.succeeded(loaded, "load a backed file")) co_return;
  may_save_ = world_.expect(backed_.check(backed));
}

Task<void> StateFiles::save_one() {
  if (!std::exchange(may_save_, false)) co_return;
  const bool is_plain = world_.random().one_in(2);
  Versions& versions = is_plain ? plain_ : backed_;
  const std::string contents = contents_of(++versions.tried);
  Result<void> saved;
  if (is_plain) {
    saved = co_await replace_state_file(world_.disk, plain_path, contents);
  } else {
    saved = co_await backed_file_->save(contents);
  }
  if (world_.found_space(saved, "save a state file")) versions.saved = versions.tried;
  may_save_ = true;
}

}  // namespace ramjet::simulation
