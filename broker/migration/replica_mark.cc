#include "broker/migration/replica_mark.h"

#include "runtime/state_file.h"

namespace ramjet::broker {
namespace {

std::string mark_file(const store::Layout& layout) { return layout.own_directory() + "/replica"; }

}  // namespace

Task<Result<void>> mark_as_replica(Disk& disk, const store::Layout& layout, bool is_replica) {
  const auto is_marked = co_await is_marked_as_replica(disk, layout);
  if (!is_marked) co_return pass_on(is_marked);
  if (*is_marked == is_replica) co_return {};
  if (is_replica) co_return co_await replace_state_file(disk, mark_file(layout), "");
  auto done = co_await disk.remove(mark_file(layout));
  if (done) done = co_await disk.sync_directory(layout.own_directory());
  co_return done;
}

Task<Result<bool>> is_marked_as_replica(Disk& disk, const store::Layout& layout) {
  const auto mark = co_await read_state_file(disk, mark_file(layout));
  if (!mark) co_return pass_on(mark);
  co_return mark->has_value();
}

}  // namespace ramjet::broker
