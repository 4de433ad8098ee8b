#include "broker/catalog/config_file.h"

#include "runtime/state_file.h"

namespace ramjet::broker {

ConfigFile::ConfigFile(store::Store& store, std::string_view name)
    : store_(store),
      file_(store.disk(), fmt::format("{}/{}", store.layout().config_directory(), name)) {}

Task<Result<void>> ConfigFile::save(std::string text) {
  auto saved = co_await file_.save(text);
  if (!saved && is_missing(saved.error())) {
    saved = co_await make_durable_directories(store_.disk(), directory_of(path()));
    if (saved) saved = co_await file_.save(text);
  }
  if (saved || !is_out_of_space(saved.error())) co_return saved;
  co_await store_.spend_reserve(saved.error());
  co_return co_await file_.save(text);
}

}  // namespace ramjet::broker
