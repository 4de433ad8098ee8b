#include "tests/election/node.h"

#include <fmt/core.h>

#include <utility>

namespace ramjet::election {

Node::Node(World& world, int machine, MemberId member_id)
    : id(member_id),
      world_(world),
      machine_(machine),
      settings_{.group = "group",
                .id = id,
                .address = {"machine", static_cast<std::uint16_t>(machine)},
                .segment_size = ModelLog::segment_bytes,
                // Frames end inside records.
                .frame_bytes = 13 * entry_bytes + 3,
                .proof_bytes = 2 * entry_bytes} {
  world_.network.plug_in(machine, *this);
}

// Its life.

void Node::revive() {
  has_power_ = true;
  if (!process_) {
    start();
  } else if (std::exchange(process_->is_paused, false)) {
    note("resumes");
    // Timers first: it has not yet read what came meanwhile.
    const std::uint64_t run = run_;
    for (const Timeline::Action& action : std::exchange(process_->put_off, {})) {
      in_process(run, action);
    }
  }
  world_.network.resume();
}

void Node::start() {
  note("starts");
  const std::string boot = std::to_string(boot_);
  settings_.min_in_sync = world_.min_in_sync;
  settings_.unsynced_in_boot = world_.syncs_each_write ? "" : boot;
  store.confirmed_end = std::max(store.checkpoint, store.start);
  store.cut(store.written_end());
  store.sync();
  dossier = Member::reopen(dossier.value_or(Dossier{.store = random()}), world_.rules, settings_,
                           boot, store.end);
  process_ = std::make_unique<Process>();
  process_->reported_end = store.start;
  process_->member.emplace(settings_, world_.rules, *this, *dossier);
  after(settings_.tick(), [this] { tick(); });
}

void Node::tick() {
  after(settings_.tick() + world_.timeline.random.up_to(2ms), [this] { tick(); });
  if (!world_.syncs_each_write && world_.timeline.random.one_in(3)) {
    store.synced_end = store.end;
  }
  if (world_.timeline.random.one_in(10)) {
    store.checkpoint = std::min(store.confirmed_end, store.synced_end);
  }
  process_->member->on_tick();
}

void Node::end_process() {
  if (!process_) return;
  world_.failed_sends += process_->waiting.size();
  process_.reset();
  ++run_;
  world_.network.close_all_of(machine_, has_power_);
  world_.network.resume();
}

void Node::pause() {
  note("pauses");
  if (process_) process_->is_paused = true;
}

void Node::kill() {
  note("is killed");
  end_process();
}

void Node::cut_power() {
  note("loses power");
  has_power_ = false;
  has_ever_lost_power = true;
  ++boot_;
  end_process();
  store.cut(entry_bytes * world_.timeline.random.between(store.synced_end / entry_bytes,
                                                         store.written_end() / entry_bytes));
}

void Node::wipe() {
  note("is wiped");
  end_process();
  store = {};
  dossier.reset();
}

void Node::stall_disk(Duration time) {
  note("has its disk stall");
  disk_stalled_until_ = std::max(disk_stalled_until_, now() + time);
  world_.timeline.after(time, [this] { world_.network.resume(); });
}

bool Node::is_attentive() const {
  if (!process_) return has_power_;
  return !process_->is_paused && (process_->chores.empty() || now() >= disk_stalled_until_);
}

void Node::terminate() {
  after({}, [this] {
    note("is told to stop");
    if (!std::exchange(process_->is_stopping, true)) process_->member->retire();
  });
}

void Node::leave() {
  process_->is_leading = false;
  after(world_.timeline.random.up_to(20ms), [this] {
    add_chore([this] {
      store.sync();
      dossier = Member::close(*dossier, store.end);
      after({}, [this] {
        const bool starts_over = !process_->is_stopping;
        end_process();
        if (starts_over) start();
      });
    });
  });
}

void Node::maybe_crash() {
  if (!world_.timeline.random.one_in(world_.crash_odds)) return;
  after({}, [this] {
    world_.timeline.random.one_in(4) ? cut_power() : kill();
    world_.timeline.after(world_.timeline.random.up_to(1s), [this] {
      if (world_.crash_odds != 0) revive();
    });
  });
}

void Node::promote(bool accepts_loss) {
  after({}, [this, accepts_loss] {
    note(accepts_loss ? "is promoted, whatever the loss" : "is promoted");
    process_->member->promote(accepts_loss);
    after(4 * settings_.failover_timeout, [this] { process_->member->forget_promotion(); });
  });
}

void Node::after(Duration delay, Timeline::Action action) {
  if (!process_) return;
  world_.timeline.after(
      delay, [this, run = run_, action = std::move(action)] { in_process(run, action); });
}

void Node::in_process(std::uint64_t run, const Timeline::Action& action) {
  if (run != run_) return;
  process_->is_paused ? process_->put_off.push_back(action) : action();
}

void Node::require(bool condition, std::string_view promise) {
  if (!condition) world_.ledger.fail(std::string(promise));
}

// Links and etcd.

LinkId Node::dial(const Address& address) {
  return world_.network.dial(machine_, address.client_port);
}

void Node::send(LinkId link, const Message& message) { world_.network.send(link, message); }

void Node::ship(LinkId link, const Data& data, std::int64_t bytes) {
  require(data.offset + bytes <= store.end, "misuse: shipping what is not durable");
  const bool has_expired = bytes > 0 && data.offset < store.start;
  if (!has_expired) world_.network.send(link, data, store.bytes.substr(data.offset, bytes));
  after(world_.timeline.random.up_to(1ms), [this, link, has_expired] {
    if (!world_.network.is_open(link)) return;
    if (!has_expired) return process_->member->on_shipped(link);
    hang_up(link);
    lose(link);
  });
}

void Node::receive(LinkId link, const Message& message) {
  process_->member->on_message(link, message);
}

void Node::swap_record(std::int64_t revision, const Record& record) {
  call_etcd(Reading{revision, record});
  maybe_crash();
}

void Node::call_etcd(std::optional<Reading> swap) {
  world_.etcd.call(machine_, std::move(swap), [this, run = run_](const auto& reading) {
    in_process(run, [this, reading] { process_->member->on_reading(reading); });
  });
}

void Node::await_copy(LinkId link, Round round, Duration patience) {
  after(world_.timeline.random.up_to(std::min<Duration>(patience, 50ms)), [this, link, round] {
    process_->member->on_copied(link, round, world_.network.is_working(link));
  });
}

// The disk.

void Node::add_chore(Timeline::Action chore) {
  process_->chores.push_back(std::move(chore));
  if (process_->chores.size() == 1) do_next_chore();
}

void Node::do_next_chore() {
  after(world_.timeline.random.up_to(world_.longest_disk_delay) + 1ns, [this] {
    if (now() < disk_stalled_until_) {
      return after(disk_stalled_until_ - now(), [this] { do_next_chore(); });
    }
    process_->chores.front()();
    process_->chores.pop_front();
    process_->chores.empty() ? process_->member->on_chores_done() : do_next_chore();
  });
}

void Node::flush() {
  if (std::exchange(process_->is_flushing, true)) return;
  after(world_.timeline.random.up_to(world_.longest_disk_delay), [this] {
    process_->is_flushing = false;
    store.end = store.written_end();
    if (world_.syncs_each_write) store.synced_end = store.end;
    process_->member->on_log_progress();
  });
}

void Node::take(LinkId, LogOffset offset, std::string_view bytes) {
  add_chore([this, offset, taken = std::string(bytes)] {
    require(offset == std::ssize(store.bytes), "misuse: taking bytes out of place");
    LogOffset next = store.written_end();
    store.bytes += taken;
    for (; next < store.written_end() && !world_.ledger.broken_promise; next += entry_bytes) {
      world_.ledger.note_copy(store.at(next), machine_);
    }
    flush();
  });
}

void Node::compare(LinkId link, LogOffset offset, std::string_view bytes) {
  add_chore([this, link, offset, masters = std::string(bytes)] {
    if (store.bytes.compare(offset, masters.size(), masters) != 0) {
      process_->member->on_mismatch(link);
    }
  });
}

void Node::finish_taking() {
  add_chore([this] {
    store.cut(store.written_end());
    if (world_.syncs_each_write) store.synced_end = store.end;
  });
}

void Node::truncate(LogOffset offset) {
  add_chore([this, offset] {
    require(offset >= store.confirmed_end, "lost: a confirmed record was cut");
    require(offset <= store.end && offset % entry_bytes == 0, "misuse: a cut out of place");
    store.cut(offset);
    maybe_crash();
  });
}

void Node::start_at(LogOffset offset) {
  add_chore([this, offset] {
    require(store.start == store.end && offset > store.start, "misuse: moving a log with records");
    store.cut(offset);
    store.start = store.confirmed_end = process_->reported_end = offset;
    store.sync();
    maybe_crash();
  });
}

void Node::save(const Dossier& next) {
  add_chore([this, next] {
    dossier = next;
    maybe_crash();
  });
}

void Node::expire_some() {
  if (!process_) return;
  const LogOffset limit = std::min(process_->reported_end, store.checkpoint) - entry_bytes;
  const LogOffset segment =
      world_.timeline.random.between(LogOffset{0}, std::max(limit, LogOffset{0}));
  store.start = std::max(store.start, segment - segment % ModelLog::segment_bytes);
}

// Producers and consumers.

void Node::confirm(LogOffset offset) {
  require(offset <= store.end && offset % entry_bytes == 0, "misuse: confirming out of place");
  store.confirmed_end = std::max(store.confirmed_end, offset);
  LogOffset& next = process_->reported_end;
  for (; next < store.confirmed_end; next += entry_bytes) {
    const Entry entry = store.at(next);
    const bool is_legacy = entry.message < world_.legacy_messages;
    world_.ledger.note_confirmed(next, entry, is_legacy ? 0 : world_.min_in_sync);
  }
  std::deque<LogOffset>& waiting = process_->waiting;
  for (; !waiting.empty() && waiting.front() <= offset; waiting.pop_front()) {
    ++world_.acknowledged_sends;
  }
}

void Node::lead(Epoch epoch) {
  process_->led_epoch = epoch.number;
  // As in the store, the next offset is the queue's end, and the queue has what is confirmed.
  process_->next_queue_offset = static_cast<std::uint32_t>(store.confirmed_end / entry_bytes);
  after(world_.timeline.random.up_to(10ms), [this] {
    if (!process_->member->status().is_master) return;
    note("leads");
    process_->is_leading = true;
    world_.newest_leader = std::max(world_.newest_leader, process_->led_epoch);
    process_->member->on_leading();
  });
}

void Node::send() {
  if (!is_leading() || process_->is_paused) return;
  if (process_->refuses_appends) {
    ++world_.failed_sends;
    return;
  }
  const Entry entry{world_.ledger.new_message(), process_->next_queue_offset++};
  store.append(entry);
  world_.ledger.note_copy(entry, machine_);
  process_->waiting.push_back(store.written_end());
  flush();
}

void Node::audit() {
  if (!process_) return;
  require(!is_undisputed() || process_->led_epoch == world_.newest_leader,
          "disputed: a master trusts its rights after another has taken over");

  const std::optional<Record>& record = world_.etcd.value.record;
  const LogOffset last = world_.ledger.end() - entry_bytes;
  if (last < store.start || (last < store.end && store.at(last) == world_.ledger.at(last))) return;
  require(!record || !world_.rules.may_stand(*record, seat(), process_->member->dossier()),
          "lost: a member that may take over lacks a confirmed record");
}

LogOffset Node::refuse_appends(std::string_view reason) {
  process_->refuses_appends = !reason.empty();
  return store.written_end();
}

void Node::dismiss_sends(std::string_view) {
  world_.failed_sends += process_->waiting.size();
  process_->waiting.clear();
}

}  // namespace ramjet::election
