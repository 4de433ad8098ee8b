#include "broker/replication/elected/machine/candidate.h"

#include <algorithm>

namespace ramjet::election {

Candidate::Candidate(Context& context) : context_(context) { context_.host.finish_taking(); }

/// One that has no right to stand is the group's first master or the operator's choice. Nobody is
/// known to be in sync with it.
Record Candidate::propose() const {
  const Record* old = context_.record();
  const std::int64_t last =
      std::max(old != nullptr ? old->epoch.number : 0, context_.dossier.history.last().number);
  Record next{{last + 1, context_.host.random()}, {context_.seat}};
  if (old == nullptr || !context_.rules.may_stand(*old, context_.seat, context_.dossier)) {
    return next;
  }

  const bool can_spare_master =
      context_.rules.is_enough(old->in_sync.size() - 1, context_.settings);
  for (const Seat& seat : old->in_sync) {
    if (seat.is(context_.seat) || (can_spare_master && seat.is(old->master()))) continue;
    next.in_sync.push_back(seat);
  }
  std::ranges::sort(next.in_sync.begin() + 1, next.in_sync.end(), {}, &Seat::id);
  return next;
}

void Candidate::on_chores_done() {
  if (step_ == Step::saving) step_ = Step::won;
  if (step_ != Step::settling) return;
  step_ = Step::swapping;
  context_.swap_record(proposal_);
}

void Candidate::on_reading(bool is_answer) {
  // A second swap tells what became of the first. But if etcd is down, a master may need this
  // member back. Should the swap land later, the epoch is wasted and no more.
  if (!is_answer && !has_retried_) {
    has_retried_ = true;
    return context_.swap_record(proposal_);
  }
  if (context_.record() == nullptr || context_.record()->epoch != proposal_.epoch) {
    step_ = Step::lost;
    return;
  }

  Dossier& dossier = context_.dossier;
  dossier.history.begin(proposal_.epoch, context_.host.log().end);
  dossier.master = context_.seat.address;
  dossier.is_in_doubt = false;
  context_.host.save(dossier);
  step_ = Step::saving;
}

}  // namespace ramjet::election
