#include "broker/replication/elected/machine/replica.h"

#include <fmt/core.h>

// The replica and the record: whom to follow, and when to stand. Its link is in replica_link.cc.

namespace ramjet::election {

Replica::Replica(Context& context) : context_(context) {
  if (const Record* record = context_.record()) noticed_ = record->epoch;
  dial();
}

void Replica::on_tick() {
  // While it waits for its own disk it does not listen, so the silence is not the master's.
  if (!link_.awaits_disk) {
    if (silent_ticks_ <= failover_ticks) ++silent_ticks_;
    if (link_.step != Step::apart && ++link_.silent_ticks > failover_ticks) hang_up();
  }
  if (resting_ticks_ > 0 && --resting_ticks_ > 0) return;
  if (shunned_) resting_ticks_ = failover_ticks;

  if (link_.step == Step::apart) dial();
  if (!hears_master() || link_.is_short_handed || wish_) context_.read_record();
  on_log_progress();
}

void Replica::on_reading(bool is_answer) {
  if (!is_answer) {
    link_.last_round = Copy::none;
    if (wish_) refuse_wish("etcd does not answer");
    return;
  }
  notice_epoch();
  if (wish_) consider_wish();
  stands_ = is_time_to_stand();
  if (link_.last_round == Copy::done) link_.last_round = Copy::none;
}

/// Null if etcd has none, or only one of an epoch that this member may not follow.
const Record* Replica::current_record() const {
  const Record* record = context_.record();
  if (record == nullptr) return nullptr;
  return context_.rules.may_follow(record->epoch, context_.dossier.history) ? record : nullptr;
}

void Replica::notice_epoch() {
  const Record* record = context_.record();
  if (record == nullptr || record->epoch == noticed_) return;
  const bool is_news = noticed_ != Epoch{};
  noticed_ = record->epoch;
  if (!context_.rules.may_follow(noticed_, context_.dossier.history)) return;
  if (noticed_ == link_.welcome.history.last() || noticed_ == shunned_) return;

  hang_up();
  shunned_.reset();
  resting_ticks_ = 0;
  // A swap of its own, which it had given up on.
  if (record->master().is(context_.seat)) return;
  silent_ticks_ = 0;
  if (wish_ && is_news) refuse_wish(fmt::format("member {} has taken over", record->master().id));
  dial();
}

bool Replica::may_stand() const {
  const Record* record = context_.record();
  return record != nullptr && !shunned_ &&
         context_.rules.may_stand(*record, context_.seat, context_.dossier);
}

bool Replica::is_time_to_stand() const {
  const Record* record = context_.record();
  const Epoch last = context_.dossier.history.last();
  if (record == nullptr && context_.seat.id == 1 && last == Epoch{}) return true;

  const bool is_master_gone = silent_ticks_ > failover_ticks;
  if (!may_stand()) return is_master_gone && wish_ && wish_->accepts_loss;
  const bool was_master = record->master().is(context_.seat) && record->epoch == last;
  return is_master_gone || was_master || link_.last_round == Copy::done;
}

void Replica::promote(bool accepts_loss) {
  wish_ = {.accepts_loss = accepts_loss};
  resting_ticks_ = 0;
  context_.read_record();
}

/// Whatever is not settled here waits for the master's silence to last long enough.
void Replica::consider_wish() {
  if (hears_master() && may_stand()) {
    if (wish_->is_passed_on || !link_.acked.is_ready) return;
    wish_->is_passed_on = true;
    host_.send(link_.id, AskHandover{});
  } else if (hears_master()) {
    refuse_wish("it has a master, and is not in the in-sync set: wait until it has caught up");
  } else if (!may_stand() && !wish_->accepts_loss) {
    wish_.reset();
    host_.warn_of_loss(what_can_be_lost());
  }
}

void Replica::refuse_wish(const std::string& reason) {
  wish_.reset();
  host_.refuse_promotion(reason);
}

std::string Replica::what_can_be_lost() const {
  std::string cause = "etcd has no record of the group that is as new as this store";
  if (const Record* record = current_record()) {
    cause = record->seats(context_.seat)
                ? "its log may have lost its end, as in a reboot with unsynced data"
                : fmt::format("its store is not in the in-sync set ({}) of epoch {}", record->ids(),
                              record->epoch.number);
  }
  const LogOffset end = host_.log().end;
  return fmt::format(
      "{}. Its log ends at offset {}, in epoch {}; acknowledged messages that it lacks would be "
      "lost. Start a member of the in-sync set if you can. If not, accept the loss for the member "
      "with the highest epoch and, among those, the longest log",
      cause, end, context_.dossier.history.reached_by(end).number);
}

std::string Replica::trouble() const {
  if (hears_master()) return {};
  if (!obstacle_.empty()) return obstacle_;
  if (!context_.known || silent_ticks_ <= failover_ticks) return {};

  const History& history = context_.dossier.history;
  if (context_.record() == nullptr && history.entries.empty()) {
    return "the group has no record in etcd yet: start member 1, which creates it";
  }
  const Record* record = current_record();
  if (record == nullptr) {
    return fmt::format(
        "this store has seen epoch {}, and the group's record in etcd is missing or older: check "
        "the etcd settings, or choose a master with `ramjet cluster promote`",
        history.last().number);
  }
  if (may_stand()) return fmt::format("the master, member {}, is silent", record->master().id);
  return fmt::format(
      "the master, member {}, is silent, and this broker may lack acknowledged messages: start a "
      "member of the in-sync set ({}), or if none can take over, choose a master with `ramjet "
      "cluster promote`",
      record->master().id, record->ids());
}

}  // namespace ramjet::election
