#include "broker/replication/elected/chores.h"

#include "store/replicated_log.h"

namespace ramjet::election {
namespace {

constexpr Duration retry_interval = 1s;

/// The one whose bytes it borrows, or none.
LinkId link_of(const Chores::Chore& chore) {
  if (const auto* take = std::get_if<Chores::Take>(&chore)) return take->link;
  if (const auto* compare = std::get_if<Chores::Compare>(&chore)) return compare->link;
  return LinkId::none;
}

}  // namespace

void Chores::start() { working_.spawn(work()); }

Task<void> Chores::stop() {
  stopping_.request();
  added_.notify_all();
  co_await working_.drain();
}

void Chores::add(Chore chore) {
  auto* last = waiting_.empty() ? nullptr : std::get_if<Take>(&waiting_.back());
  if (const auto* take = std::get_if<Take>(&chore); take && last && take->link == last->link) {
    last->pieces.insert(last->pieces.end(), take->pieces.begin(), take->pieces.end());
    return;
  }
  if (link_of(chore) != LinkId::none) ++borrowers_;
  waiting_.push_back(std::move(chore));
  added_.notify_all();
}

Task<void> Chores::await_borrowed_bytes() {
  while (borrowers_ > 0) co_await returned_.wait();
}

Task<void> Chores::work() {
  while (!waiting_.empty() || !stopping_.requested()) {
    if (waiting_.empty()) {
      co_await added_.wait();
      continue;
    }
    const Chore chore = std::move(waiting_.front());
    waiting_.pop_front();
    const LinkId link = link_of(chore);
    const Result<void> done = co_await perform(chore);
    trouble_ = done ? "" : done.error().message;

    if (link != LinkId::none) {
      --borrowers_;
      returned_.notify_all();
      if (!done) client_.on_link_unserved(link);
    } else if (!done) {
      waiting_.push_front(chore);
    }
    if (!done && !co_await stopping_.sleep_for(retry_interval)) break;
    if (waiting_.empty()) client_.on_chores_done();
  }
  borrowers_ = 0;
  returned_.notify_all();
}

Task<Result<void>> Chores::perform(const Chore& chore) {
  if (const auto* take = std::get_if<Take>(&chore)) {
    co_return co_await log_.take(take->offset, take->pieces);
  }
  if (const auto* proof = std::get_if<Compare>(&chore)) co_return co_await compare(*proof);
  if (const auto* cut = std::get_if<Truncate>(&chore))
    co_return co_await log_.truncate(cut->offset);
  if (const auto* to = std::get_if<StartAt>(&chore)) co_return co_await log_.start_at(to->offset);
  if (const auto* save = std::get_if<Save>(&chore)) co_return co_await file_.save(save->dossier);
  co_return co_await log_.finish_taking();
}

Task<Result<void>> Chores::compare(const Compare& chore) {
  for (std::size_t done = 0; done < chore.bytes.size();) {
    const std::string_view masters = chore.bytes.substr(done);
    const auto own =
        co_await log_.read(chore.offset + static_cast<LogOffset>(done), masters.size());
    if (!own) co_return pass_on(own);
    if (!masters.starts_with(own->view())) {
      client_.on_mismatch(chore.link);
      break;
    }
    done += own->size();
  }
  co_return {};
}

}  // namespace ramjet::election
