#include "broker/console/files.h"

#include <string>

namespace ramjet::broker {
namespace {

struct PageFile {
  std::string_view name;
  const char* contents;
};

constexpr PageFile page_files[] = {
#include <console_files.inc>
};

std::string_view type_of_file(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

std::optional<http::Response> page_file(std::string_view path) {
  if (path == "/") path = "/index.html";
  for (const auto& [name, contents] : page_files) {
    if (name == path) return http::Response{200, contents, type_of_file(name)};
  }
  return std::nullopt;
}

}  // namespace ramjet::broker
