#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/bodies/references.h"
#include "runtime/backed_file.h"
#include "store/store.h"

namespace ramjet::broker {

/// One of RocketMQ's JSON files in the store's config directory, with its last good copy.
class ConfigFile {
 public:
  ConfigFile(store::Store& store, std::string_view name);

  /// Await it first. Yields nothing if neither copy exists.
  template <typename Body>
  Task<Result<std::optional<Body>>> load(Result<Body> (*parse)(std::string_view)) {
    std::optional<Body> body;
    const auto loaded = co_await file_.load([&](std::string_view text) {
      return protocol::parse_resolved(text, parse).map([&](Body parsed) {
        body = std::move(parsed);
      });
    });
    if (!loaded) co_return pass_on(loaded);
    co_return std::move(body);
  }

  /// On a full disk it draws on the store's reserve.
  Task<Result<void>> save(std::string text);

  const std::string& path() const { return file_.path(); }

 private:
  store::Store& store_;
  BackedFile file_;
};

}  // namespace ramjet::broker
