#include "protocol/codes.h"

#include <algorithm>
#include <array>

namespace ramjet::protocol {
namespace {

constexpr auto language_names =
    std::to_array<std::string_view>({"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY",
                                     "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST", "NODE_JS"});

class ResponseCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "rocketmq"; }
  std::string message(int code) const override { return fmt::format("response code {}", code); }
};

constinit const ResponseCategory response_category;

}  // namespace

std::string_view name_of(Language language) {
  return language_names[static_cast<std::size_t>(language)];
}

Language language_named(std::string_view name) {
  const auto found = std::find(language_names.begin(), language_names.end(), name);
  return language_numbered(static_cast<std::int32_t>(found - language_names.begin()));
}

Language language_numbered(std::int32_t ordinal) {
  const bool known = ordinal >= 0 && ordinal < std::ssize(language_names);
  return known ? static_cast<Language>(ordinal) : Language::other;
}

std::error_code make_error_code(ResponseCode code) {
  return {static_cast<int>(code), response_category};
}

ResponseCode response_code_of(const Error& error) {
  if (error.code.category() != response_category) return ResponseCode::system_error;
  return static_cast<ResponseCode>(error.code.value());
}

}  // namespace ramjet::protocol
