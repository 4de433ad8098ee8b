#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "broker/replication/elected/machine/member.h"
#include "tests/election/etcd.h"
#include "tests/election/model_log.h"

namespace ramjet::election {

/// What the machines of a group share.
struct World {
  World(std::uint64_t seed, const Rules& its_rules, bool prints_trace = false)
      : rules(its_rules), timeline(seed, prints_trace) {}

  const Rules& rules;
  Timeline timeline;
  Network network{timeline};
  Etcd etcd{timeline};
  Ledger ledger;

  std::size_t min_in_sync = 2;
  bool syncs_each_write = false;
  Duration longest_disk_delay = 1ms;
  /// One in so many saves, cuts and swaps is a broker's last act. Never, for 0.
  std::uint64_t crash_odds = 0;

  /// Messages from before the group was elected, which had no promise of copies.
  std::uint32_t legacy_messages = 0;
  std::int64_t newest_leader = 0;
  std::uint64_t acknowledged_sends = 0;
  std::uint64_t failed_sends = 0;
};

/// A machine with a store and, at times, a broker whose Member is the product's own.
class Node final : public Host, public Network::Port {
 public:
  Node(World& world, int machine, MemberId id);

  // What may befall it. Each is harmless where it does not apply.

  /// Powers it, starts its broker, or ends its pause.
  void revive();
  void pause();
  void kill();
  void cut_power();
  void wipe();
  /// Holds up its chores, and its receiving behind them.
  void stall_disk(Duration time);
  /// SIGTERM.
  void terminate();
  void promote(bool accepts_loss);
  void expire_some();
  /// A producer's.
  void send();

  /// If it has the right to take over, it must have all that is confirmed. And if it trusts its
  /// rights as master, no other may have taken over.
  void audit();

  const MemberId id;
  ModelLog store;
  std::optional<Dossier> dossier;
  bool has_ever_lost_power = false;
  std::string promotion_refusal;

  /// Nothing unless its broker runs.
  const Member* member() const { return process_ ? &*process_->member : nullptr; }
  bool is_leading() const { return process_ && process_->is_leading; }
  bool is_undisputed() const { return is_leading() && now() < process_->undisputed_until; }
  Seat seat() const { return {id, dossier ? dossier->store : 0, settings_.address}; }

 private:
  struct Process {
    std::optional<Member> member;
    std::deque<Timeline::Action> chores;
    bool is_paused = false;
    std::vector<Timeline::Action> put_off;
    bool is_stopping = false;
    bool is_flushing = false;

    std::int64_t led_epoch = 0;
    bool is_leading = false;
    bool refuses_appends = false;
    Instant undisputed_until = Instant::min();
    std::uint32_t next_queue_offset = 0;
    /// Where each send ends that waits to be confirmed.
    std::deque<LogOffset> waiting;
    /// The ledger has seen the log up to here.
    LogOffset reported_end = 0;
  };

  Instant now() const override { return world_.timeline.now(); }
  std::uint64_t random() override { return world_.timeline.random.next(); }
  void note(std::string_view event) override { world_.timeline.trace(machine_, event); }
  LinkId dial(const Address& address) override;
  void send(LinkId link, const Message& message) override;
  void ship(LinkId link, const Data& data, std::int64_t bytes) override;
  void hang_up(LinkId link) override { world_.network.hang_up(link); }
  void read_record() override { call_etcd(std::nullopt); }
  void swap_record(std::int64_t revision, const Record& record) override;
  LogView log() const override { return {store.start, store.confirmed_end, store.end}; }
  void confirm(LogOffset offset) override;
  void take(LinkId link, LogOffset offset, std::string_view bytes) override;
  void compare(LinkId link, LogOffset offset, std::string_view bytes) override;
  void finish_taking() override;
  void truncate(LogOffset offset) override;
  void start_at(LogOffset offset) override;
  void save(const Dossier& next) override;
  void copy_from(const std::optional<Address>&) override {}
  void await_copy(LinkId link, Round round, Duration patience) override;
  void grant_promotion(Epoch) override {}
  void refuse_promotion(std::string_view reason) override { promotion_refusal = reason; }
  void warn_of_loss(std::string_view loss) override { promotion_refusal = loss; }
  void lead(Epoch epoch) override;
  void stay_undisputed_until(Instant deadline) override { process_->undisputed_until = deadline; }
  LogOffset refuse_appends(std::string_view reason) override;
  void dismiss_sends(std::string_view reason) override;
  void leave() override;

  bool is_attentive() const override;
  bool is_listening() const override { return process_ != nullptr; }
  void receive(LinkId link, const Message& message) override;
  void lose(LinkId link) override { process_->member->on_link_lost(link); }

  void start();
  void end_process();
  /// For this process alone, and not while it is paused.
  void after(Duration delay, Timeline::Action action);
  void in_process(std::uint64_t run, const Timeline::Action& action);
  void tick();
  void call_etcd(std::optional<Reading> swap);
  void add_chore(Timeline::Action chore);
  void do_next_chore();
  void flush();
  void maybe_crash();
  void require(bool condition, std::string_view promise);

  World& world_;
  const int machine_;
  Settings settings_;
  bool has_power_ = true;
  int boot_ = 0;
  Instant disk_stalled_until_;
  std::uint64_t run_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace ramjet::election
