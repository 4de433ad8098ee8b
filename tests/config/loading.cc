#include "tests/config/loading.h"

#include <absl/strings/str_replace.h>
#include <doctest/doctest.h>

#include <utility>

#include "config/render.h"
#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet::config {

Result<Configuration> load_file(const std::string& name, const std::string& text, Strings overrides,
                                Role role) {
  static const test::ScratchDirectory scratch;
  test::write_file(scratch / name, text);
  auto loaded = load({role, scratch / name, std::move(overrides)});
  const auto shorten = [](std::string& message) {
    absl::StrReplaceAll({{scratch / "", ""}}, &message);
  };
  if (!loaded) {
    shorten(loaded.error().message);
  } else {
    for (std::string& warning : loaded->warnings) shorten(warning);
  }
  return loaded;
}

Result<Configuration> toml(const std::string& text, Strings overrides) {
  return load_file("r.toml", text, std::move(overrides));
}

Result<Configuration> conf(std::string_view text, Strings overrides) {
  return load_file("b.conf", std::string(text), std::move(overrides));
}

Result<Configuration> set(const std::string& assignment) {
  return load({.overrides = {assignment}});
}

Configuration valid(Result<Configuration> loaded) {
  if (!loaded) FAIL(loaded.error().message);
  return std::move(*loaded);
}

std::string error_of(const Result<Configuration>& loaded) {
  return loaded ? "(accepted)" : loaded.error().message;
}

std::string values_of(const Result<Configuration>& loaded) {
  return render_toml({.settings = valid(loaded).settings});
}

}  // namespace ramjet::config
