#include "broker/console/api.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::broker::api {

Result<std::int64_t> number_in(const http::Request& request, const std::string& name) {
  const std::string text = request.parameter(name);
  const auto number = protocol::parse_integer<std::int64_t>(text.empty() ? "0" : text);
  if (number && *number >= 0) return *number;
  return fail(protocol::ResponseCode::invalid_parameter, "{} must be a number from 0 up, not {}",
              name, protocol::excerpt(text));
}

Result<Listing> Listing::of(const http::Request& request,
                            std::initializer_list<std::string_view> orders) {
  const auto page = number_in(request, "page");
  if (!page) return pass_on(page);
  std::string order = request.parameter("sort");
  if (order.empty()) order = "name";
  if (order != "name" && std::ranges::count(orders, order) == 0) {
    return fail(protocol::ResponseCode::invalid_parameter, "this list cannot be sorted by {}",
                protocol::excerpt(order));
  }
  return Listing{absl::AsciiStrToLower(request.parameter("filter")), order,
                 static_cast<std::size_t>(*page), request.parameter("system") == "1"};
}

bool Listing::wants(const std::string& name, bool is_system) const {
  return (with_system || !is_system) && absl::StrContains(absl::AsciiStrToLower(name), filter);
}

void Listing::write_extent(protocol::JsonWriter& json, std::size_t total) const {
  json.member("total", total);
  json.member("page", page);
  json.member("page_size", page_size);
}

}  // namespace ramjet::broker::api
