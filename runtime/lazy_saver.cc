#include "runtime/lazy_saver.h"

#include "runtime/log.h"

namespace ramjet {

void LazySaver::note_change() {
  changed_ = true;
  if (waiting_.running() == 0 && !stopping_.requested()) waiting_.spawn(save_later());
}

Task<Result<void>> LazySaver::save_now() {
  const Semaphore::Permit alone = co_await saving_.acquire();
  changed_ = false;
  auto saved = co_await save();
  if (!saved) note_change();
  co_return saved;
}

Task<Result<void>> LazySaver::stop() {
  stopping_.request();
  co_await waiting_.drain();
  if (!changed_) co_return {};
  co_return co_await save_now();
}

Task<void> LazySaver::save_later() {
  log::Throttle warnings;
  while (changed_ && co_await stopping_.sleep_for(delay_)) {
    if (!changed_) break;
    if (const auto saved = co_await save_now(); !saved) warnings.warn("{}", saved.error().message);
  }
}

}  // namespace ramjet
