#include <fmt/core.h>

#include <algorithm>

#include "broker/replication/elected/machine/replica.h"

namespace ramjet::election {

void Replica::dial() {
  const Record* record = current_record();
  const Address& address = record != nullptr ? record->master().address : context_.dossier.master;
  if (shunned_ || address.host.empty() || address == context_.seat.address) return;

  const Settings& settings = context_.settings;
  link_ = {.id = host_.dial(address), .step = Step::greeting, .address = address};
  host_.send(link_.id, Hello{settings.group, context_.seat, settings.segment_size,
                             settings.failover_timeout});
}

void Replica::say_goodbye() {
  if (link_.step == Step::following) host_.send(link_.id, Refusal{"it is stopping"});
  hang_up();
}

void Replica::hang_up() {
  if (link_.step == Step::apart) return;
  if (link_.step == Step::following) host_.copy_from(std::nullopt);
  host_.hang_up(link_.id);
  link_ = {};
}

void Replica::on_link_lost(LinkId link) {
  if (link != link_.id) return;
  if (link_.step == Step::following) context_.read_record();
  hang_up();
}

void Replica::on_message(LinkId link, const Message& message) {
  if (link != link_.id) return host_.hang_up(link);
  bool goes_on = false;
  if (const auto* data = std::get_if<Data>(&message)) goes_on = accept(*data);
  if (const auto* welcome = std::get_if<Welcome>(&message)) goes_on = accept(*welcome);
  if (const auto* refusal = std::get_if<Refusal>(&message)) goes_on = accept(*refusal);
  if (const auto* offer = std::get_if<Offer>(&message)) goes_on = accept(*offer);
  if (!goes_on) hang_up();
}

bool Replica::accept(const Welcome& welcome) {
  if (link_.step != Step::greeting ||
      !context_.rules.may_follow(welcome.history.last(), context_.dossier.history)) {
    return false;
  }
  silent_ticks_ = link_.silent_ticks = 0;
  link_.welcome = welcome;
  link_.step = Step::settling;
  link_.awaits_disk = true;
  host_.finish_taking();
  return true;
}

bool Replica::accept(const Refusal& refusal) {
  if (link_.step == Step::following) {
    if (wish_) refuse_wish(refusal.reason);
    return true;
  }
  obstacle_ = fmt::format("the master at {}:{} refuses this broker: {}", link_.address.host,
                          link_.address.client_port, refusal.reason);
  resting_ticks_ = removal_ticks;
  return false;
}

void Replica::on_chores_done() {
  link_.awaits_disk = false;
  const LogOffset end = host_.log().end;
  if (link_.step == Step::settling) {
    find_shared_end();
  } else if (link_.step == Step::comparing && link_.next_offset >= end) {
    // The master has shipped on past the proof, so it takes a new link.
    context_.dossier.history = link_.welcome.history;
    host_.save(context_.dossier);
    hang_up();
    dial();
  } else if (link_.step == Step::aligning) {
    obstacle_.clear();
    fetch(end, Step::following);
    host_.copy_from(link_.address);
    host_.note(fmt::format("following {}:{} in epoch {}, from offset {}", link_.address.host,
                           link_.address.client_port, link_.welcome.history.last().number, end));
  }
  on_log_progress();
}

void Replica::find_shared_end() {
  const Welcome& master = link_.welcome;
  const LogView log = host_.log();
  const auto shared = context_.rules.shared_end(context_.dossier.history, log, master.history);
  const LogOffset kept = shared.value_or(log.end);

  if (kept > master.log_end || kept < log.confirmed_end) {
    return stay_out(fmt::format("it has records that the master lacks, between offsets {} and {}",
                                std::min(kept, master.log_end), log.end));
  }
  const bool is_empty = kept == log.start;
  if (!is_empty && kept < master.log_start + (shared ? 0 : 1)) {
    return stay_out(
        fmt::format("its position, {}, has expired on the master, whose log starts at {}", kept,
                    master.log_start));
  }
  if (shared) return align(*shared);
  fetch(std::max({log.end - context_.settings.proof_bytes, log.start, master.log_start}),
        Step::comparing);
}

void Replica::align(LogOffset shared_end) {
  if (const LogOffset end = host_.log().end; shared_end < end) {
    host_.note(fmt::format("cutting {} bytes that were never confirmed, from offset {}",
                           end - shared_end, shared_end));
  }
  context_.dossier.history = link_.welcome.history;
  context_.dossier.master = link_.address;
  context_.rules.realign(host_, shared_end, context_.dossier);
  if (shared_end < link_.welcome.log_start) host_.start_at(link_.welcome.log_start);
  link_.step = Step::aligning;
  link_.awaits_disk = true;
}

void Replica::fetch(LogOffset from, Step step) {
  link_.step = step;
  link_.next_offset = from;
  host_.send(link_.id, Fetch{from});
}

void Replica::on_mismatch(LinkId link) {
  if (link != link_.id) return;
  stay_out("it shares no epoch with the master, and its log is not a copy of the master's");
}

void Replica::stay_out(const std::string& reason) {
  shunned_ = link_.welcome.history.last();
  obstacle_ = fmt::format(
      "this broker stays out of epoch {}, because {}. Stop it, move store.dir aside and start it "
      "empty, and it will copy the master",
      shunned_->number, reason);
  hang_up();
}

bool Replica::accept(const Data& data) {
  const bool is_expected = link_.step == Step::following || link_.step == Step::comparing;
  if (!is_expected || data.offset != link_.next_offset) return false;
  silent_ticks_ = link_.silent_ticks = 0;
  link_.next_offset += std::ssize(data.bytes);

  if (link_.step == Step::comparing) {
    const LogOffset unproven = host_.log().end - data.offset;
    if (unproven <= 0) return true;
    link_.awaits_disk = true;
    host_.compare(link_.id, data.offset, data.bytes.substr(0, unproven));
    return true;
  }
  if (!data.bytes.empty()) {
    link_.awaits_disk = true;
    host_.take(link_.id, data.offset, data.bytes);
  }
  link_.confirmed_end = data.confirmed_end;
  link_.is_short_handed = data.is_short_handed;
  // To echo a beat is a promise not to stand.
  if (link_.last_round == Copy::none) link_.beat = data.beat;
  on_log_progress();
  return true;
}

bool Replica::accept(const Offer& offer) {
  if (link_.step != Step::following) return false;
  link_.confirmed_end = offer.confirmed_end;
  on_log_progress();
  link_.last_round = Copy::under_way;
  host_.await_copy(link_.id, Round::last, context_.settings.failover_timeout / 4);
  return true;
}

void Replica::on_copied(LinkId link, Round round, bool succeeded) {
  if (link != link_.id) return;
  if (round == Round::first) {
    link_.first_round = succeeded ? Copy::done : Copy::none;
    if (succeeded) on_log_progress();
  } else if (link_.last_round == Copy::under_way) {
    // Without it, consumers repeat a little more, as after any failover.
    link_.last_round = Copy::done;
    context_.read_record();
  }
}

void Replica::on_log_progress() {
  if (link_.step != Step::following) return;
  const LogView log = host_.log();
  const LogOffset confirmed = std::min(link_.confirmed_end, log.end);
  if (confirmed > log.confirmed_end) host_.confirm(confirmed);

  // The master's end at the Welcome covers all that this member can have acknowledged before.
  if (log.end >= link_.welcome.log_end) {
    if (context_.dossier.is_in_doubt) {
      context_.dossier.is_in_doubt = false;
      host_.save(context_.dossier);
    }
    if (link_.first_round == Copy::none) {
      link_.first_round = Copy::under_way;
      host_.await_copy(link_.id, Round::first, 10 * context_.settings.failover_timeout);
    }
  }

  const Ack ack{log.end, link_.beat, link_.first_round == Copy::done};
  if (ack == link_.acked) return;
  link_.acked = ack;
  host_.send(link_.id, ack);
}

}  // namespace ramjet::election
