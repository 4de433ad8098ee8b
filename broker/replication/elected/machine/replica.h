#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/replication/elected/machine/context.h"

namespace ramjet::election {

/// A member that follows the master, or looks for one, until it is time to stand itself.
class Replica {
 public:
  explicit Replica(Context& context);

  void on_tick();
  void on_message(LinkId link, const Message& message);
  void on_link_lost(LinkId link);
  void on_reading(bool is_answer);
  void on_log_progress();
  void on_chores_done();
  void on_mismatch(LinkId link);
  void on_copied(LinkId link, Round round, bool succeeded);

  void promote(bool accepts_loss);
  void forget_promotion() { wish_.reset(); }
  /// So that a master does not wait for it to take over.
  void say_goodbye();
  void hang_up();

  /// It becomes true only in on_reading().
  bool stands() const { return stands_; }
  bool hears_master() const {
    return link_.step == Step::following && silent_ticks_ <= removal_ticks;
  }
  std::string trouble() const;

 private:
  enum class Step : std::uint8_t { apart, greeting, settling, comparing, aligning, following };
  enum class Copy : std::uint8_t { none, under_way, done };

  struct Link {
    LinkId id = LinkId::none;
    Step step = Step::apart;
    Address address;
    int silent_ticks = 0;
    bool awaits_disk = false;
    Welcome welcome;
    /// Of the next Data.
    LogOffset next_offset = 0;
    LogOffset confirmed_end = 0;
    Instant beat;
    bool is_short_handed = false;
    Ack acked{.log_end = -1};
    Copy first_round = Copy::none;
    /// It begins with an Offer.
    Copy last_round = Copy::none;
  };

  // The link, in replica_link.cc.
  void dial();
  bool accept(const Welcome& welcome);
  bool accept(const Refusal& refusal);
  bool accept(const Data& data);
  bool accept(const Offer& offer);
  void find_shared_end();
  void align(LogOffset shared_end);
  void fetch(LogOffset from, Step step);
  void stay_out(const std::string& reason);

  // The record.
  const Record* current_record() const;
  void notice_epoch();
  bool may_stand() const;
  bool is_time_to_stand() const;
  void consider_wish();
  void refuse_wish(const std::string& reason);
  std::string what_can_be_lost() const;

  Context& context_;
  Host& host_ = context_.host;
  Link link_;

  /// Since it last heard a master, or of a new one. It has promised not to stand any sooner, and
  /// keeps the promises of its last run by starting from 0.
  int silent_ticks_ = 0;
  /// After a refusal it keeps quiet for a while.
  int resting_ticks_ = 0;
  /// The last in a reading.
  Epoch noticed_;
  /// One that it cannot follow without losing records.
  std::optional<Epoch> shunned_;
  /// Why it was refused, or stays out.
  std::string obstacle_;

  std::optional<Wish> wish_;
  bool stands_ = false;
};

}  // namespace ramjet::election
