#include <absl/strings/str_replace.h>

#include "config/render.h"
#include "runtime/assert.h"
#include "tests/fuzz/target.h"
#include "tests/support/samples.h"

namespace ramjet::fuzz {
namespace {

using config::Configuration;

Configuration review(std::string name, std::string text) {
  return config::review({.file = std::move(name), .contents = std::move(text)});
}

std::string values_of(const Configuration& configuration) {
  return config::render_toml({.settings = configuration.settings});
}

void check_conf(std::string_view input) {
  const std::string text(input);
  const Configuration read = review("b.conf", text);
  const std::string values = values_of(read);

  const Configuration as_saved = review(
      "b.conf", "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\r\n", "\r\n"}, {"\n", "\r\n"}}));
  RAMJET_ASSERT(values_of(as_saved) == values && as_saved.warnings == read.warnings);
  RAMJET_ASSERT(as_saved.faults.size() == read.faults.size());
  if (!read.faults.empty()) return;

  const Configuration imported = review("r.toml", config::render_changes(read));
  RAMJET_ASSERT(imported.faults.empty() && imported.warnings.empty());
  RAMJET_ASSERT(values_of(imported) == values);
}

Seeds conf_seeds() {
  return {std::string(test::basic_conf),
          std::string(test::features_conf),
          std::string(test::retention_conf),
          std::string(test::slave_conf),
          std::string(test::odd_properties),
          "messageDelayLevel=50ms 1.5s 2d\nmaxIndexNum=1\ntls.server.mode=permissive"};
}

}  // namespace

const Target broker_conf{"broker_conf", check_conf, conf_seeds};

}  // namespace ramjet::fuzz
