#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/consume/consumption.h"
#include "broker/members/members.h"
#include "broker/survey/store_times.h"
#include "protocol/bodies/reports.h"

namespace ramjet::broker {

/// By group: the topics that it reads.
using Readership = std::map<std::string, std::set<std::string>>;

/// Finds out how topics and groups stand, a little in each turn. It is for the catalog's core.
class Surveyor {
 public:
  enum class Purpose : std::uint8_t {
    /// Has the ages of what waits. It leaves out the queues of a group that only broadcasts, whose
    /// members keep their offsets to themselves.
    diagnosis,
    /// Has the times of what was consumed last, as RocketMQ's tools want.
    progress,
  };

  Surveyor(const Options& options, Catalog& catalog, Members& members, Consumption& consumption,
           store::Store& store)
      : options_(options),
        catalog_(catalog),
        members_(members),
        consumption_(consumption),
        times_(store) {}

  /// An empty name in `like` stands for any.
  Task<Readership> with_offsets(ConsumerOffsets::Reader like);
  /// The same, and what members subscribe to.
  Task<Readership> readership(ConsumerOffsets::Reader like);
  /// That of every group in the catalog, though it may read nothing.
  Task<Readership> whole_readership();

  /// Takes the first groups out of `rest`, a few thousand queues' worth, and reports on them. Times
  /// that cannot be read by the deadline are left out, those of the shortest lags first.
  Task<std::vector<protocol::GroupReport>> report_on_some(Readership& rest, Purpose purpose,
                                                          Instant deadline);
  Task<protocol::GroupReport> report_on(std::string group, std::set<std::string> topics,
                                        Purpose purpose, Instant deadline);

  /// Of each of the topic's queues; none if it does not exist.
  Task<std::vector<Place>> places_in(std::string_view topic, std::string_view group = "");
  /// Without the rate.
  Task<protocol::TopicStats> describe_topic(std::string topic, Instant deadline);
  /// How many messages each of the topics holds.
  Task<std::vector<std::int64_t>> count_messages(std::span<const std::string> topics);

  StoreTimes& times() { return times_; }

 private:
  struct Batch;

  void add_places(std::vector<Place>& places, std::string_view topic, std::string_view group,
                  bool only_readable);
  std::vector<protocol::MemberReport> members_of(const std::string& group);
  Task<void> take_groups(Batch& batch, Readership& rest, Purpose purpose);
  void fill_in(protocol::QueueReport& report, Place& place, Purpose purpose);
  Task<void> find_times(Batch& batch, Purpose purpose, Instant deadline);

  const Options& options_;
  Catalog& catalog_;
  Members& members_;
  Consumption& consumption_;
  StoreTimes times_;
};

}  // namespace ramjet::broker
