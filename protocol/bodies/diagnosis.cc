#include "protocol/bodies/diagnosis.h"

#include <fmt/format.h>

#include <set>

#include "protocol/bodies/json_writer.h"
#include "protocol/names.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

constexpr std::size_t most_examples = 3;

/// Each check yields its finding's text, or nothing.
class Examination {
 public:
  Examination(const GroupReport& report, Duration patience)
      : report_(report), patience_ms_(patience / 1ms) {
    for (const MemberReport& member : report.members) {
      clients_.insert(member.client_id);
      longest_online_ms_ = std::max(longest_online_ms_, member.online_ms.value_or(INT64_MAX));
      for (const auto& subscription : member.subscriptions) topics_.insert(subscription.topic);
    }
  }

  std::string consume_disabled() const {
    if (report_.consume_enabled) return "";
    return fmt::format("The group may not consume. `ramjet group update {} --consume on` lets it.",
                       report_.name);
  }

  std::string nobody_online() const {
    if (is_online() || report_.lag() == 0) return "";
    return fmt::format("No consumer is online, with {} waiting. Start one, or delete the group.",
                       counted(report_.lag(), "message"));
  }

  std::string different_subscriptions() const {
    std::map<std::vector<MemberReport::Subscription>, std::set<std::string_view>> camps;
    for (const MemberReport& member : report_.members) {
      // Each of these reads every queue, so what the others want costs it nothing.
      if (member.broadcasts) continue;
      auto wanted = member.subscriptions;
      std::erase_if(wanted,
                    [](const auto& one) { return one.topic.starts_with(retry_topic_prefix); });
      camps[wanted].insert(member.client_id);
    }
    if (camps.size() < 2) return "";
    std::vector<std::string> examples;
    for (const auto& [wanted, ids] : camps) {
      std::vector<std::string> names;
      for (const auto& one : wanted) {
        names.push_back(fmt::format("{} {}", excerpt(one.topic), excerpt(one.expression)));
      }
      examples.push_back(
          fmt::format("{}{} wants {}", excerpt(*ids.begin()),
                      ids.size() > 1 ? fmt::format(" (with {} more)", ids.size() - 1) : "",
                      names.empty() ? "nothing" : some_of(names, ", ")));
    }
    return fmt::format(
        "Members subscribe differently: {}. They divide the queues, so messages are skipped or "
        "never read. Give all the same subscriptions, or groups of their own.",
        some_of(examples, "; "));
  }

  std::string duplicate_client_id() const {
    std::map<std::pair<std::string_view, std::string_view>, std::string_view> addresses;
    for (const MemberReport& member : report_.members) {
      const auto [first, is_new] = addresses.emplace(
          std::pair<std::string_view, std::string_view>(member.broker, member.client_id),
          member.address);
      if (is_new) continue;
      return fmt::format(
          "Client id {} is connected from both {} and {}. They read the same queues, so messages "
          "are repeated. Give each its own instance name.",
          excerpt(member.client_id), first->second, member.address);
    }
    return "";
  }

  std::string bad_filter() const {
    for (const MemberReport& member : report_.members) {
      for (const auto& subscription : member.subscriptions) {
        if (!subscription.error) continue;
        return fmt::format("Client {} gets nothing from topic {}: {}.", excerpt(member.client_id),
                           excerpt(subscription.topic), *subscription.error);
      }
    }
    return "";
  }

  std::string lock_of_absent_client() const {
    return about_queues(
        [&](const QueueReport& queue) {
          return !queue.lock_holder.empty() && !clients_.contains(queue.lock_holder);
        },
        [](const QueueReport& queue) {
          return fmt::format(
              "is locked by {}, which is not online. Another member takes over when the lock "
              "expires",
              excerpt(queue.lock_holder));
        });
  }

  std::string stalled() const {
    return about_queues([&](const QueueReport& queue) { return has_stalled(queue); },
                        [&](const QueueReport& queue) {
                          return fmt::format(
                              "has not moved for {}, with {} waiting: {}",
                              rough_duration(std::min(*queue.still_ms, *queue.lag_ms)),
                              counted(queue.lag, "message"), cause_of_stall(queue));
                        });
  }

  std::string far_behind() const {
    return about_queues(
        [&](const QueueReport& queue) {
          return is_online() && queue.lag_ms >= 5 * patience_ms_ && !has_stalled(queue) &&
                 !is_all_leased(queue);
        },
        [](const QueueReport& queue) {
          return fmt::format(
              "is {} behind. If that grows, the group needs more consumers, or faster ones",
              rough_duration(*queue.lag_ms));
        });
  }

  std::string expired_unread() const {
    return about_queues(
        [](const QueueReport& queue) { return queue.offset && *queue.offset < queue.min_offset; },
        [](const QueueReport& queue) {
          return fmt::format("has lost {} to retention before the group got there",
                             counted(queue.min_offset - *queue.offset, "message"));
        });
  }

  std::string dead_letters() const {
    if (report_.dead_letters == 0) return "";
    return fmt::format("The group has given up on {}. See `ramjet group dead-letters {}`.",
                       counted(report_.dead_letters, "message"), report_.name);
  }

 private:
  static std::string some_of(std::vector<std::string> items, std::string_view separator) {
    if (const std::size_t count = items.size(); count > most_examples) {
      items.resize(most_examples);
      items.push_back(fmt::format("and {} more", count - most_examples));
    }
    return fmt::to_string(fmt::join(items, separator));
  }

  /// Describes the furthest behind of the queues that have the fault, and counts the rest.
  template <typename HasFault, typename Describe>
  std::string about_queues(HasFault has_fault, Describe describe) const {
    const QueueReport* worst = nullptr;
    std::int64_t count = 0;
    for (const QueueReport& queue : report_.queues) {
      if (!has_fault(queue)) continue;
      ++count;
      if (worst == nullptr || queue.lag_ms > worst->lag_ms) worst = &queue;
    }
    if (worst == nullptr) return "";
    return fmt::format(
        "Queue {} of {} on {} {}.{}", worst->queue.queue_id, worst->queue.topic,
        worst->queue.broker_name, describe(*worst),
        count > 1 ? fmt::format(" The same goes for {}.", counted(count - 1, "more queue")) : "");
  }

  bool is_online() const { return !clients_.empty() || is_popped_; }

  /// A lease may be long by choice, and holds up no other message.
  static bool is_all_leased(const QueueReport& queue) {
    return queue.is_popped && queue.lag == queue.in_flight;
  }

  bool has_stalled(const QueueReport& queue) const {
    if (is_all_leased(queue)) return false;
    return (longest_online_ms_ >= patience_ms_ || is_popped_) && queue.lag_ms >= patience_ms_ &&
           queue.still_ms >= patience_ms_;
  }

  std::string cause_of_stall(const QueueReport& queue) const {
    if (queue.is_popped == true && queue.in_flight > 0) {
      return fmt::format("the message at offset {} has not been acknowledged", queue.start());
    }
    if (queue.is_popped || (is_popped_ && clients_.empty())) return "nobody pops it";
    if (!topics_.contains(queue.queue.topic)) return "no member subscribes to that topic";
    if (queue.reader.empty()) return "no member pulls it";
    if (queue.in_flight == 0) return excerpt(queue.reader) + " has stopped pulling it";
    return fmt::format("{} has not finished the message at offset {}", excerpt(queue.reader),
                       queue.start());
  }

  const GroupReport& report_;
  const std::int64_t patience_ms_;
  const bool is_popped_ = report_.is_popped();
  std::set<std::string_view> clients_;
  std::set<std::string_view> topics_;
  std::int64_t longest_online_ms_ = -1;
};

}  // namespace

void write_value(JsonWriter& json, const Finding& finding) {
  json.object([&] {
    json.member("kind", finding.kind);
    json.member("text", finding.text);
  });
}

std::vector<Finding> diagnose(const GroupReport& report, Duration patience) {
  if (is_builtin_group(report.name)) return {};
  const Examination group(report, patience);
  std::vector<Finding> findings{
      {"consume_disabled", group.consume_disabled()},
      {"nobody_online", group.nobody_online()},
      {"different_subscriptions", group.different_subscriptions()},
      {"duplicate_client_id", group.duplicate_client_id()},
      {"bad_filter", group.bad_filter()},
      {"lock_of_absent_client", group.lock_of_absent_client()},
      {"stalled", group.stalled()},
      {"far_behind", group.far_behind()},
      {"expired_unread", group.expired_unread()},
      {"dead_letters", group.dead_letters()},
  };
  std::erase_if(findings, [](const Finding& finding) { return finding.text.empty(); });
  return findings;
}

}  // namespace ramjet::protocol
