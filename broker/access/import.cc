#include "broker/access/import.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "protocol/names.h"
#include "protocol/text.h"
#include "runtime/small_file.h"

namespace ramjet::access {
namespace {

using protocol::AclEntry;
using protocol::Policy;
using protocol::Resource;
using protocol::ResourceKind;

/// An entry takes about 50 bytes as JSON, so more than this could not be saved.
constexpr std::size_t max_entries_in_all = max_accounts_bytes / 50;

/// Like yaml-cpp, it throws for what it cannot use.
class PlainAclReader {
 public:
  Import read(const YAML::Node& root) {
    if (!root.IsMap() || !root["accounts"]) reject(root, "it has no accounts");
    if (root["globalWhiteRemoteAddresses"] && root["globalWhiteRemoteAddresses"].size() > 0) {
      made_.warnings.emplace_back(
          "globalWhiteRemoteAddresses is left behind: clients at those addresses need users now");
    }
    for (const YAML::Node& account : list_in(root, "accounts", max_accounts)) add_account(account);
    return std::move(made_);
  }

 private:
  [[noreturn]] static void reject(const YAML::Node& node, const std::string& cause) {
    throw YAML::Exception(node.Mark(), cause);
  }

  static std::string text_in(const YAML::Node& map, const std::string& key) {
    const YAML::Node value = map[key];
    if (!value || value.IsNull()) return "";
    if (!value.IsScalar()) reject(value, key + " must be one value");
    return value.Scalar();
  }

  static YAML::Node list_in(const YAML::Node& map, const std::string& key, std::size_t most) {
    const YAML::Node value = map[key];
    if (!value || value.IsNull()) return YAML::Node(YAML::NodeType::Sequence);
    if (!value.IsSequence() || value.size() > most) {
      reject(value, fmt::format("{} must be a list of {} items at most", key, most));
    }
    return value;
  }

  /// DENY is a denial of everything.
  static AclEntry entry_for(const YAML::Node& node, Policy policy, Resource resource,
                            const std::string& rights) {
    if (rights.empty() || rights == "DENY") {
      return {policy, std::move(resource), protocol::action::all, false};
    }
    const std::vector<std::string> names = absl::StrSplit(rights, '|');
    const auto actions = protocol::parse_actions(names);
    if (!actions || (*actions & ~(protocol::action::pub | protocol::action::sub)) != 0) {
      reject(node, protocol::excerpt(rights) + " is not DENY, PUB, SUB or PUB|SUB");
    }
    return {policy, std::move(resource), *actions, true};
  }

  void add_account(const YAML::Node& node) {
    if (!node.IsMap()) reject(node, "an account must have keys, such as accessKey");
    Account account{.name = text_in(node, "accessKey"),
                    .secret = text_in(node, "secretKey"),
                    .is_super = !text_in(node, "admin").empty() && node["admin"].as<bool>()};
    add_rights(node, account, ResourceKind::topic, "topicPerms", "defaultTopicPerm");
    add_rights(node, account, ResourceKind::group, "groupPerms", "defaultGroupPerm");
    // Any account may send its traces.
    const Resource traces{ResourceKind::topic, std::string(protocol::trace_topic), false};
    if (std::ranges::count(account.entries, traces, &AclEntry::resource) == 0) {
      account.entries.push_back({Policy::custom, traces, protocol::action::pub, true});
    }
    if (const auto sound = tidy(account); !sound) reject(node, sound.error().message);
    // Aliases can repeat one list for every account.
    entries_ += account.entries.size();
    if (entries_ > max_entries_in_all) reject(node, "there are too many permissions in all");

    if (!text_in(node, "whiteRemoteAddress").empty()) {
      made_.warnings.push_back(
          fmt::format("the whiteRemoteAddress of {} is left behind: it must sign from there too",
                      account.name));
    }
    made_.accounts.push_back(std::move(account));
  }

  static void add_rights(const YAML::Node& node, Account& account, ResourceKind kind,
                         const std::string& list_key, const std::string& default_key) {
    const AclEntry otherwise =
        entry_for(node, Policy::fallback, {kind}, text_in(node, default_key));
    if (otherwise.allows) account.entries.push_back(otherwise);
    for (const YAML::Node& item : list_in(node, list_key, max_acl_entries)) {
      std::vector<std::string> sides = absl::StrSplit(item.IsScalar() ? item.Scalar() : "", '=');
      for (std::string& side : sides) absl::StripAsciiWhitespace(&side);
      if (sides.size() != 2 || !protocol::check_topic_name(sides[0])) {
        reject(item, fmt::format("an item of {} is not NAME=PERMISSION", list_key));
      }
      const Resource resource{kind, sides[0], false};
      const AclEntry entry = entry_for(item, Policy::custom, resource, sides[1]);
      account.entries.push_back(entry);
      // A name's line replaces the default there, where ACL 2.0 would add to it.
      if (otherwise.allows && (otherwise.actions & ~entry.actions) != 0) {
        account.entries.push_back(entry_for(item, Policy::fallback, resource, "DENY"));
      }
    }
  }

  Import made_;
  std::size_t entries_ = 0;
};

Result<Import> parse_import(const std::string& text) {
  if (absl::StripLeadingAsciiWhitespace(text).substr(0, 1) == "{") {
    return protocol::parse_accounts(text).map([](Accounts all) { return Import{std::move(all)}; });
  }
  try {
    return PlainAclReader().read(YAML::Load(text));
  } catch (const YAML::ParserException& error) {
    return fail(std::errc::invalid_argument, "line {} is not valid YAML", error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    return fail(std::errc::invalid_argument, "line {}: {}", std::max(error.mark.line, 0) + 1,
                error.msg);
  }
}

}  // namespace

Result<Import> read_import(const std::string& path) {
  const auto text = read_text_file(path, max_accounts_bytes);
  if (!text) return pass_on(text);
  auto parsed = parse_import(*text);
  auto accounts = parsed ? tidied(std::move(parsed->accounts)) : pass_on(parsed);
  if (!accounts) return pass_on(accounts, path);
  return Import{std::move(*accounts), std::move(parsed->warnings)};
}

}  // namespace ramjet::access
