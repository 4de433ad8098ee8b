#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "protocol/codes.h"

// A typed message is a struct that lists its header fields in one table:
//
//   static constexpr auto fields() {
//     return std::tuple{required("topic", &Self::topic), defaulted("order", &Self::order)};
//   }
//
// A member is a string, a string_view, an int32, an int64, a bool, or an optional of one of them.
// A member named `body` is the frame's body. A request also names its `code` and its `Response`.
// codec.h does the rest, in both encodings and both directions.

namespace ramjet::protocol {

struct FieldRule {
  std::string_view name;
  /// What stands for the name in the requests that abbreviate: 310, 320 and 325.
  std::string_view letter;
  bool is_required = false;
};

template <typename Message, typename Member>
struct FieldBinding {
  FieldRule rule;
  Member Message::* member;
};

/// Decoding fails if the field is absent or empty.
template <typename Message, typename Member>
constexpr FieldBinding<Message, Member> required(std::string_view name, Member Message::* member,
                                                 std::string_view letter = {}) {
  return {{name, letter, true}, member};
}

/// The member keeps its initial value if the field is absent or empty. An empty string and an
/// empty optional are not written.
template <typename Message, typename Member>
constexpr FieldBinding<Message, Member> defaulted(std::string_view name, Member Message::* member,
                                                  std::string_view letter = {}) {
  return {{name, letter, false}, member};
}

/// A response with nothing but its code.
struct Empty {};

/// A response with a body and no fields.
struct BodyResponse {
  std::string body;
};

}  // namespace ramjet::protocol
