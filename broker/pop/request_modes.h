#pragma once

#include <optional>

#include "broker/catalog/catalog.h"
#include "broker/catalog/config_file.h"
#include "broker/role/copyable.h"
#include "protocol/bodies/pop.h"

namespace ramjet::broker {

/// Whether each group is told to pull or to pop each topic. It is for the catalog's core.
class RequestModeTable final : public Copyable {
 public:
  RequestModeTable(const Options& options, Catalog& catalog, store::Store& store)
      : options_(options), catalog_(catalog), file_(store, "messageRequestMode.json") {}

  /// Await it first.
  Task<Result<void>> load();

  protocol::RequestMode find(const std::string& topic, const std::string& group) const;
  /// Resumes once it is on disk.
  Task<Result<void>> set(protocol::RequestMode mode);
  std::string text() const { return to_json(modes_); }

  Task<Result<void>> fetch(const Source& master) override;
  Task<Result<void>> adopt() override;

 private:
  Task<Result<void>> become(protocol::RequestModes modes);

  const Options& options_;
  Catalog& catalog_;
  ConfigFile file_;
  protocol::RequestModes modes_;
  std::optional<protocol::RequestModes> fetched_;
  Semaphore changing_{1};
};

}  // namespace ramjet::broker
