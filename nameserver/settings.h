#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "protocol/messages/nameserver.h"
#include "protocol/router.h"
#include "runtime/backed_file.h"
#include "runtime/result.h"
#include "runtime/semaphore.h"
#include "runtime/task.h"
#include "runtime/units.h"

namespace ramjet::nameserver {

/// Holds each ordered topic's fixed list of queues, by topic.
inline const std::string order_topic_space = "ORDER_TOPIC_CONFIG";

/// Of all names and values together. A namespace then fits a frame, however it is escaped.
inline constexpr std::size_t max_settings_bytes = 2_MiB;
inline constexpr std::size_t max_settings = 50'000;

/// Key-value settings in namespaces, kept in RocketMQ's kvConfig.json. A change is seen, and
/// answered, only once it is on disk; one that cannot be saved changes nothing.
class Settings {
 public:
  using Space = std::map<std::string, std::string>;

  /// It must outlive the router's connections.
  Settings(std::string path, protocol::Router& router);

  /// With neither the file nor its last good copy, there are no settings.
  Task<Result<void>> load();

  /// Both yield null if there is none. The pointer lasts until the next await.
  const Space* find(const std::string& space) const;
  const std::string* find(const std::string& space, const std::string& key) const;

  Task<Result<void>> handle(protocol::PutSettingRequest request);
  Task<Result<void>> handle(protocol::DeleteSettingRequest request);
  Result<protocol::SettingResponse> handle(const protocol::GetSettingRequest& request) const;
  Result<protocol::BodyResponse> handle(const protocol::ListSettingsRequest& request) const;

 private:
  using Spaces = std::map<std::string, Space>;

  Task<Result<void>> save(Spaces changed);

  BackedFile file_;
  Spaces spaces_;
  Semaphore changing_{1};
};

}  // namespace ramjet::nameserver
