#include "store/survey.h"

#include <charconv>

#include "protocol/names.h"
#include "store/chores.h"
#include "store/probe.h"

namespace ramjet::store {
namespace {

struct Folder {
  const std::string* topic;
  std::int32_t index;
  SurveyedQueue* found;
};

/// A stray file where a folder should be is nobody's queue.
Task<Result<std::vector<std::string>>> list_folder(Disk& disk, std::string path) {
  auto names = co_await disk.list(std::move(path));
  if (!names && (is_missing(names.error()) || names.error().code == std::errc::not_a_directory)) {
    co_return std::vector<std::string>();
  }
  co_return std::move(names);
}

std::optional<std::int32_t> queue_index_in(std::string_view name) {
  std::int32_t index = -1;
  std::from_chars(name.begin(), name.end(), index);
  if (index < 0 || index >= max_queues_per_topic || name != std::to_string(index))
    return std::nullopt;
  return index;
}

Task<Result<void>> look_into(Folder folder, Disk& disk, const Layout& layout, bool with_birth) {
  QueueFiles files(disk, layout, *folder.topic, folder.index);
  const auto last = co_await files.find_last();
  if (!last) co_return pass_on(last);
  folder.found->last = *last;
  if (!with_birth) co_return {};

  const auto first = co_await files.read(0, 1);
  if (!first || !is_plausible(decode_entry(first->data()))) co_return {};
  const LogOffset offset = decode_entry(first->data()).log_offset;
  const auto record = co_await probe_record(disk, layout, offset);
  if (!record) co_return pass_on(record);
  if (*record && (*record)->is_sound && (*record)->topic == *folder.topic &&
      (*record)->queue_id == folder.index && (*record)->queue_offset == 0) {
    folder.found->birth = offset;
  }
  co_return {};
}

}  // namespace

Task<Result<Survey>> survey_queues(Disk& disk, const Layout& layout, bool with_births) {
  const auto topics = co_await list_folder(disk, layout.queues_directory());
  if (!topics) co_return pass_on(topics);
  Survey survey;
  std::vector<Folder> folders;
  for (const std::string& topic : *topics) {
    if (!protocol::check_topic_name(topic)) continue;
    const auto names = co_await list_folder(disk, layout.topic_directory(topic));
    if (!names) co_return pass_on(names);
    for (const std::string& name : *names) {
      if (const auto index = queue_index_in(name))
        folders.push_back({&topic, *index, &survey[topic][*index]});
    }
  }
  const auto done = co_await work_through(std::move(folders), concurrent_reads, look_into, disk,
                                          layout, with_births);
  if (!done) co_return pass_on(done);
  co_return std::move(survey);
}

}  // namespace ramjet::store
