#include "config/load.h"

#include <absl/strings/match.h>

#include <cstdlib>

#include "config/draft.h"
#include "config/rocketmq_file.h"
#include "config/toml_file.h"
#include "runtime/small_file.h"

namespace ramjet::config {
namespace {

constexpr std::size_t max_file_bytes = 256_KiB;

Result<void> read_file(Draft& draft, const Sources& sources) {
  const std::string& path = *sources.file;
  const auto bytes = sources.contents ? *sources.contents : read_small_file(path);
  if (!bytes) return pass_on(bytes);
  if (bytes->size() > max_file_bytes) {
    return fail(std::errc::file_too_large, "{}: a configuration file may have at most {}", path,
                size_text(max_file_bytes));
  }
  const auto text = text_of_file(path, *bytes);
  if (!text) return pass_on(text);

  const bool is_rocketmqs = sources.is_rocketmqs || absl::EndsWithIgnoreCase(path, ".conf") ||
                            absl::EndsWithIgnoreCase(path, ".properties");
  return is_rocketmqs ? read_rocketmq_file(draft, path, *text) : read_toml_file(draft, path, *text);
}

Result<void> read_environment(Draft& draft) {
  const char* addresses = std::getenv(nameservers_variable);
  const bool wanted = draft.role() == Role::broker && draft.settings().broker.nameservers.empty();
  if (addresses == nullptr || !wanted) return {};
  const Key& key = **draft.find("broker.nameservers");
  return draft.set(key, addresses, nameservers_variable, key.name);
}

}  // namespace

Result<std::string> read_small_file(const std::string& path) {
  return read_start_of_file(path, max_file_bytes);
}

Configuration review(const Sources& sources) {
  Draft draft(sources.role);
  if (sources.file) draft.note(read_file(draft, sources));
  for (const std::string& assignment : sources.overrides) {
    draft.note(read_override(draft, assignment));
  }
  draft.note(read_environment(draft));
  return std::move(draft).finish();
}

Result<Configuration> load(const Sources& sources) {
  Configuration configuration = review(sources);
  if (!configuration.faults.empty()) return Failure(configuration.faults.front());
  return configuration;
}

}  // namespace ramjet::config
