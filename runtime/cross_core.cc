#include "runtime/cross_core.h"

namespace ramjet {
namespace {

/// Jobs between two cores keep their order, so this follows all posts from one to the other.
Task<void> travel(CoreId from, CoreId to) {
  const CoreId home = this_core();
  co_await detail::MoveToCore(from);
  co_await detail::MoveToCore(to);
  co_await detail::MoveToCore(home);
}

}  // namespace

Task<void> await_all_posts() {
  Gate travellers;
  for (CoreId from = 0; from < core_count(); ++from) {
    for (CoreId to = 0; to < core_count(); ++to) travellers.spawn(travel(from, to));
  }
  co_await travellers.drain();
}

}  // namespace ramjet
