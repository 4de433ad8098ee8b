#include "broker/replication/elected/machine/member.h"

#include <utility>

namespace ramjet::election {
namespace {

/// While all is well, only an operator changes the record behind a member's back.
constexpr int idle_reading_ticks = 25;

}  // namespace

Dossier Member::reopen(Dossier dossier, const Rules& rules, const Settings& settings,
                       std::string_view boot, LogOffset log_end) {
  dossier.is_in_doubt = rules.may_have_lost(dossier, boot, log_end);
  dossier.unsynced_in_boot = settings.unsynced_in_boot;
  dossier.stopped_at = 0;
  return dossier;
}

Dossier Member::close(Dossier dossier, LogOffset log_end) {
  dossier.unsynced_in_boot.clear();
  dossier.stopped_at = log_end;
  return dossier;
}

Member::Member(Settings settings, const Rules& rules, Host& host, Dossier dossier)
    : context_{std::move(settings), rules, host, std::move(dossier)} {
  role_.emplace<Replica>(context_);
  context_.read_record();
}

void Member::on_tick() {
  if (auto* replica = as<Replica>()) replica->on_tick();
  if (auto* master = as<Master>()) master->on_tick();
  const bool reads = as<Replica>() != nullptr || as<Master>() != nullptr;
  if (reads && ++ticks_since_reading_ >= idle_reading_ticks) context_.read_record();
  change_role();
}

void Member::on_message(LinkId link, const Message& message) {
  if (auto* replica = as<Replica>()) return replica->on_message(link, message);
  if (auto* master = as<Master>()) {
    master->on_message(link, message);
    return change_role();
  }
  const auto* hello = std::get_if<Hello>(&message);
  if (as<Candidate>() != nullptr && hello != nullptr && !early_hellos_.contains(link) &&
      early_hellos_.size() < Record::max_members) {
    early_hellos_.emplace(link, *hello);
  } else {
    early_hellos_.erase(link);
    context_.host.hang_up(link);
  }
}

void Member::on_shipped(LinkId link) {
  if (auto* master = as<Master>()) master->on_shipped(link);
}

void Member::on_link_lost(LinkId link) {
  early_hellos_.erase(link);
  if (auto* replica = as<Replica>()) replica->on_link_lost(link);
  if (auto* master = as<Master>()) master->on_link_lost(link);
  change_role();
}

void Member::on_reading(std::optional<Reading> reading) {
  const bool is_answer = reading.has_value();
  context_.awaits_etcd = false;
  ticks_since_reading_ = 0;
  if (is_answer) context_.known = std::move(reading);
  if (auto* replica = as<Replica>()) replica->on_reading(is_answer);
  if (auto* candidate = as<Candidate>()) candidate->on_reading(is_answer);
  if (auto* master = as<Master>()) master->on_reading(is_answer);
  change_role();
}

void Member::on_log_progress() {
  if (auto* replica = as<Replica>()) replica->on_log_progress();
  if (auto* master = as<Master>()) master->on_log_progress();
  change_role();
}

void Member::on_chores_done() {
  if (auto* replica = as<Replica>()) replica->on_chores_done();
  if (auto* candidate = as<Candidate>()) candidate->on_chores_done();
  change_role();
}

void Member::on_mismatch(LinkId link) {
  if (auto* replica = as<Replica>()) replica->on_mismatch(link);
}

void Member::on_copied(LinkId link, Round round, bool succeeded) {
  if (auto* replica = as<Replica>()) replica->on_copied(link, round, succeeded);
}

void Member::on_leading() {
  if (auto* master = as<Master>()) master->on_leading();
  change_role();
}

void Member::promote(bool accepts_loss) {
  if (auto* replica = as<Replica>()) replica->promote(accepts_loss);
  if (auto* master = as<Master>()) master->promote(accepts_loss);
  if (as<Gone>() != nullptr) context_.host.refuse_promotion("it is stopping or starting over");
}

void Member::forget_promotion() {
  if (auto* replica = as<Replica>()) replica->forget_promotion();
  if (auto* master = as<Master>()) master->forget_promotion();
}

void Member::retire() {
  is_retiring_ = true;
  if (auto* master = as<Master>()) {
    master->retire();
    return change_role();
  }
  if (auto* replica = as<Replica>()) replica->say_goodbye();
  if (as<Gone>() == nullptr) leave();
}

void Member::change_role() {
  if (auto* replica = as<Replica>(); replica != nullptr && replica->stands()) {
    replica->hang_up();
    role_.emplace<Candidate>(context_);
  } else if (const auto* candidate = as<Candidate>()) {
    if (candidate->step() == Candidate::Step::won) {
      role_.emplace<Master>(context_);
      replay_early_hellos();
    } else if (candidate->step() == Candidate::Step::lost) {
      context_.host.refuse_promotion("another member was quicker, or etcd does not answer");
      role_.emplace<Replica>(context_);
      replay_early_hellos();
    }
  } else if (auto* master = as<Master>(); master != nullptr && master->is_finished()) {
    master->hang_up_all();
    context_.host.refuse_promotion("it has just ceased to be master");
    context_.host.stay_undisputed_until(Instant::min());
    if (master->has_led() || is_retiring_) return leave();
    role_.emplace<Replica>(context_);
  }
}

void Member::leave() {
  role_.emplace<Gone>();
  replay_early_hellos();
  context_.host.leave();
}

void Member::replay_early_hellos() {
  for (const auto& [link, hello] : std::exchange(early_hellos_, {})) on_message(link, hello);
}

Member::Status Member::status() const {
  if (const auto* master = std::get_if<Master>(&role_)) {
    return {true, master->acknowledges(), master->trouble(), &master->record(), master->peers()};
  }
  if (const auto* replica = std::get_if<Replica>(&role_)) {
    return {false, replica->hears_master(), replica->trouble(), context_.record()};
  }
  return {.record = context_.record()};
}

}  // namespace ramjet::election
