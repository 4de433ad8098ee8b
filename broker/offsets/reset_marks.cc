#include "broker/offsets/reset_marks.h"

namespace ramjet::broker {
namespace {

/// For a consumer that takes a mark and never pulls again. Older clients go on committing their
/// former place for ten seconds.
constexpr Duration longest_settling = 30s;

}  // namespace

void ResetMarks::put(store::QueueId queue, const std::string& group, store::QueueOffset target,
                     Connections audience) {
  marks_[queue].insert_or_assign(group, Mark{target, std::move(audience)});
}

std::optional<store::QueueOffset> ResetMarks::take(store::QueueId queue, std::string_view group,
                                                   protocol::ConnectionId connection,
                                                   store::QueueOffset offset) {
  Mark* mark = find(queue, group);
  if (mark == nullptr) return std::nullopt;
  const bool is_first = !std::exchange(mark->is_taken, true);
  const bool is_in_audience = !mark->audience.extract(connection).empty();
  const bool has_followed = mark->was_queried && offset == mark->target;
  if (is_in_audience || (is_first && !has_followed)) {
    mark->blocks_commits_until = now() + longest_settling;
    return mark->target;
  }

  mark->blocks_commits_until = Instant::min();
  if (mark->audience.empty()) forget(queue, group);
  return std::nullopt;
}

void ResetMarks::note_query(store::QueueId queue, std::string_view group) {
  if (Mark* mark = find(queue, group)) mark->was_queried = true;
}

bool ResetMarks::blocks_commits(store::QueueId queue, std::string_view group) {
  const Mark* mark = find(queue, group);
  return mark != nullptr && now() < mark->blocks_commits_until;
}

void ResetMarks::forget(store::QueueId queue, std::string_view group) {
  if (find(queue, group) == nullptr) return;
  auto& groups = marks_.at(queue);
  groups.erase(groups.find(group));
  if (groups.empty()) marks_.erase(queue);
}

void ResetMarks::forget_topic(store::TopicId topic) {
  absl::erase_if(marks_, [topic](const auto& entry) { return entry.first.topic == topic; });
}

void ResetMarks::forget_group(const std::string& group) {
  for (auto& [queue, groups] : marks_) groups.erase(group);
  absl::erase_if(marks_, [](const auto& entry) { return entry.second.empty(); });
}

ResetMarks::Mark* ResetMarks::find(store::QueueId queue, std::string_view group) {
  if (marks_.empty()) return nullptr;
  const auto groups = marks_.find(queue);
  if (groups == marks_.end()) return nullptr;
  const auto found = groups->second.find(group);
  return found != groups->second.end() ? &found->second : nullptr;
}

}  // namespace ramjet::broker
