#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "protocol/bodies/json_writer.h"
#include "runtime/blocking.h"
#include "runtime/http.h"
#include "runtime/result.h"
#include "runtime/task.h"

// What the parts of the console's API share.

namespace ramjet::broker::api {

/// A JSON object. Fails with invalid_parameter, topic_not_exist or the like.
using Reply = Task<Result<std::string>>;

/// Writes an object off the core, so `write_members` may use only the caller's locals.
template <typename WriteMembers>
Reply reply_with(WriteMembers write_members) {
  co_return co_await run_blocking([&] { return protocol::write_object(write_members); });
}

/// The page asks again soon, and gets the ages that this leaves unread.
inline Instant time_to_reply() { return now() + 200ms; }

/// The rates on the page are over this long.
inline constexpr Duration rate_window = 10s;

/// From 0 up; 0 if it is absent.
Result<std::int64_t> number_in(const http::Request& request, const std::string& name);

/// The largest figure first, and equals by name, so that pages neither repeat nor skip.
template <typename Item>
void sort_down(std::vector<Item>& items, auto figure, auto name) {
  std::ranges::sort(items, [&](const Item& one, const Item& other) {
    return std::tie(other.*figure, std::invoke(name, one)) <
           std::tie(one.*figure, std::invoke(name, other));
  });
}

/// Which part of a list a request asks for.
struct Listing {
  static constexpr std::size_t page_size = 100;

  /// `orders` are those that it may ask for, besides "name".
  static Result<Listing> of(const http::Request& request,
                            std::initializer_list<std::string_view> orders = {});

  bool wants(const std::string& name, bool is_system) const;

  template <typename Item>
  std::span<Item> page_of(std::vector<Item>& all) const {
    const std::size_t first = std::min(all.size(), std::min(all.size(), page) * page_size);
    return std::span(all).subspan(first, std::min(page_size, all.size() - first));
  }

  /// Adds to an open object.
  void write_extent(protocol::JsonWriter& json, std::size_t total) const;

  /// In lower case.
  std::string filter;
  std::string order;
  std::size_t page = 0;
  bool with_system = false;
};

}  // namespace ramjet::broker::api
