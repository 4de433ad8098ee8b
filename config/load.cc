#include "config/load.h"

#include <absl/strings/match.h>

#include <cstdlib>
#include <fstream>

#include "config/draft.h"
#include "config/rocketmq_file.h"
#include "config/toml_file.h"

namespace ramjet::config {
namespace {

constexpr std::size_t max_file_bytes = 256_KiB;

Result<std::string> read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(max_file_bytes + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file && !file.eof()) return fail_with_errno(errno, fmt::format("cannot read \"{}\"", path));
  text.resize(static_cast<std::size_t>(file.gcount()));

  if (text.size() > max_file_bytes) {
    return fail(std::errc::file_too_large, "{}: a configuration file may have at most {}", path,
                size_text(max_file_bytes));
  }
  if (text.find('\0') != std::string::npos) {
    return fail(std::errc::invalid_argument, "{}: it has NUL bytes; save it as UTF-8 text", path);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  while (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

Result<void> read_file(Draft& draft, const std::string& path) {
  const auto text = read_text(path);
  if (!text) return pass_on(text);
  const bool rocketmq =
      absl::EndsWithIgnoreCase(path, ".conf") || absl::EndsWithIgnoreCase(path, ".properties");
  return rocketmq ? read_rocketmq_file(draft, path, *text) : read_toml_file(draft, path, *text);
}

Result<void> read_environment(Draft& draft) {
  const char* addresses = std::getenv(nameservers_variable);
  const bool wanted = draft.role() == Role::broker && draft.settings().broker.nameservers.empty();
  if (addresses == nullptr || !wanted) return {};
  const Key& key = **draft.find("broker.nameservers");
  return draft.set(key, addresses, nameservers_variable, key.name);
}

}  // namespace

Result<Configuration> load(const Sources& sources) {
  Draft draft(sources.role);
  if (sources.file) {
    if (const auto read = read_file(draft, *sources.file); !read) return pass_on(read);
  }
  for (const std::string& assignment : sources.overrides) {
    if (const auto read = read_override(draft, assignment); !read) return pass_on(read);
  }
  if (const auto read = read_environment(draft); !read) return pass_on(read);
  return std::move(draft).finish();
}

}  // namespace ramjet::config
