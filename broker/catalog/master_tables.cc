#include "broker/catalog/master_tables.h"

#include "broker/catalog/catalog.h"
#include "broker/catalog/snapshots.h"
#include "protocol/bodies/references.h"
#include "protocol/messages/catalog.h"
#include "runtime/blocking.h"
#include "runtime/log.h"

namespace ramjet::broker {
namespace {

using protocol::DataVersion;
using protocol::GroupTable;
using protocol::TopicTable;
using Copy = MasterTables::Copy;

constexpr std::int32_t entries_per_page = 2000;
constexpr int tries_at_a_changing_table = 3;

/// A master's system entries do not count towards its limit.
constexpr std::size_t max_copied_entries = Catalog::max_entries + 1000;

thread_local log::Throttle unusable_topics;

struct Topics {
  using Request = protocol::GetAllTopicsRequest;
  using Body = TopicTable;
  static constexpr std::string_view name = "topics";
  static constexpr auto parse = protocol::parse_topic_table;
  static constexpr auto configs = &TopicTable::topics;
  static constexpr auto table = &Tables::topics;
};

struct Groups {
  using Request = protocol::GetAllGroupsRequest;
  using Body = GroupTable;
  static constexpr std::string_view name = "groups";
  static constexpr auto parse = protocol::parse_group_table;
  static constexpr auto configs = &GroupTable::groups;
  static constexpr auto table = &Tables::groups;
};

template <typename Kind>
struct Page {
  Kind::Body body;
  /// Only from a RocketMQ that pages.
  std::optional<std::int32_t> total;
};

template <typename Kind>
Task<Result<Page<Kind>>> ask(const Source& master, typename Kind::Request request) {
  const auto response = co_await master.connection.call(std::move(request), Source::call_timeout);
  if (!response) co_return pass_on(response, fmt::format("cannot copy the {}", Kind::name));
  auto body =
      co_await run_blocking([&] { return protocol::parse_resolved(response->body, Kind::parse); });
  if (!body) co_return pass_on(body, fmt::format("cannot copy the {}", Kind::name));
  co_return Page<Kind>{std::move(*body), response->total};
}

void add(Tables& tables, TopicTable page) {
  for (protocol::TopicConfig& topic : page.topics) {
    if (const auto usable = check_usable(topic); !usable) {
      unusable_topics.warn("left out one of the master's topics: {}", usable.error().message);
    } else {
      tables.apply(change_to(std::move(topic)));
    }
  }
}

void add(Tables& tables, GroupTable page) {
  for (protocol::GroupConfig& group : page.groups) tables.apply(change_to(std::move(group)));
  tables.forbidden.merge(page.forbidden);
}

template <typename Kind>
Failure too_many() {
  return fail(std::errc::value_too_large, "the master has more {} than the limit of {}", Kind::name,
              Catalog::max_entries);
}

template <typename Kind>
Task<Result<void>> copy_from_ramjet(const Source& master, Copy& copy) {
  typename Kind::Request request{.max_count = entries_per_page, .is_copy = true};
  for (std::size_t copied = 0; copied <= max_copied_entries;) {
    auto page = co_await ask<Kind>(master, request);
    if (!page) co_return pass_on(page);
    if (!page->body.catalog_offset) {
      co_return fail(std::errc::bad_message, "the master's {} have no place in its log",
                     Kind::name);
    }
    if (!copy.place) copy.place = page->body.catalog_offset;
    const auto& configs = page->body.*Kind::configs;
    if (configs.empty()) co_return {};
    copied += configs.size();
    request.after = configs.back().name;
    add(copy.tables, std::move(page->body));
  }
  co_return too_many<Kind>();
}

/// Asks for a page past the end. While `known` holds, RocketMQ then does not even sort its table.
template <typename Kind>
Task<Result<DataVersion>> version_of(const Source& master, DataVersion known) {
  const auto page = co_await ask<Kind>(
      master, {.first_index = INT32_MAX / 2, .max_count = 1, .data_version = to_json(known)});
  if (!page) co_return pass_on(page);
  co_return page->body.version;
}

/// RocketMQ pages by number, and starts again after a change. It reads its version after it has
/// made a page, so only a version from before the first page vouches for all of them.
template <typename Kind>
Task<Result<DataVersion>> copy_from_rocketmq(const Source& master, Tables& tables) {
  for (int tries = 0; tries < tries_at_a_changing_table; ++tries) {
    const auto version = co_await version_of<Kind>(master, {});
    if (!version) co_return version;
    tables.*Kind::table = {};
    tables.forbidden.clear();
    for (std::int32_t copied = 0;;) {
      auto page = co_await ask<Kind>(master, {.first_index = copied,
                                              .max_count = entries_per_page,
                                              .data_version = to_json(*version)});
      if (!page) co_return pass_on(page);
      const auto count = static_cast<std::int32_t>((page->body.*Kind::configs).size());
      copied += count;
      const std::int32_t total = page->total.value_or(count);
      if (std::cmp_greater(total, max_copied_entries)) co_return too_many<Kind>();
      if (page->body.version != *version || copied > total || (count == 0 && copied < total)) break;
      add(tables, std::move(page->body));
      if (copied == total) co_return version;
    }
  }
  co_return fail(std::errc::resource_unavailable_try_again,
                 "the master's {} change faster than they can be copied", Kind::name);
}

Task<Result<Copy>> copy_tables(const Source& master) {
  Copy copy;
  if (master.is_ramjet) {
    auto done = co_await copy_from_ramjet<Topics>(master, copy);
    if (done) done = co_await copy_from_ramjet<Groups>(master, copy);
    if (!done) co_return pass_on(done);
  } else {
    const auto topics = co_await copy_from_rocketmq<Topics>(master, copy.tables);
    if (!topics) co_return pass_on(topics);
    const auto groups = co_await copy_from_rocketmq<Groups>(master, copy.tables);
    if (!groups) co_return pass_on(groups);
    copy.versions = {*topics, *groups};
  }
  co_return std::move(copy);
}

}  // namespace

Task<Result<void>> MasterTables::fetch(const Source& master, bool in_any_case) {
  fetched_.reset();
  if (in_any_case || master.is_new) adopted_.reset();
  const auto is_needed = co_await has_news(master);
  if (!is_needed || !*is_needed) co_return is_needed.map([](bool) {});
  auto copy = co_await copy_tables(master);
  if (!copy) co_return pass_on(copy);
  fetched_ = std::move(*copy);
  co_return {};
}

Task<Result<bool>> MasterTables::has_news(const Source& master) {
  if (!adopted_ || master.is_ramjet) co_return !adopted_;
  const auto adopted = *adopted_;
  const auto topics = co_await version_of<Topics>(master, adopted.first);
  if (!topics) co_return pass_on(topics);
  const auto groups = co_await version_of<Groups>(master, adopted.second);
  if (!groups) co_return pass_on(groups);
  co_return std::pair(*topics, *groups) != adopted;
}

}  // namespace ramjet::broker
