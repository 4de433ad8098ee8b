#include "protocol/bodies/users.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "protocol/bodies/json_reader.h"
#include "protocol/bodies/json_writer.h"
#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

constexpr std::int32_t accounts_format = 1;

using Keywords = std::span<const std::string_view>;

/// In the order of their bits.
constexpr std::string_view action_words[] = {"Pub",    "Sub", "Create", "Update",
                                             "Delete", "Get", "List",   "All"};
constexpr std::string_view kind_words[] = {"Cluster", "Namespace", "Topic", "Group"};
constexpr std::string_view policy_words[] = {"Custom", "Default"};
// False, then true.
constexpr std::string_view decision_words[] = {"Deny", "Allow"};
constexpr std::string_view type_words[] = {"Normal", "Super"};
constexpr std::string_view status_words[] = {"disable", "enable"};

Result<std::size_t> keyword_in(std::string_view text, Keywords words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (absl::EqualsIgnoreCase(std::string(text), std::string(words[i]))) return i;
  }
  return fail(ResponseCode::invalid_parameter, "{} is not one of {}", excerpt(text),
              fmt::join(words, ", "));
}

/// Has `parse` make `out` of a member's text, or fails the document.
template <typename Text = std::string, typename Out, typename Parse>
void read_parsed(const JsonValue& json, Out& out, Parse parse) {
  Text text;
  json.read(text);
  if (auto parsed = parse(text)) {
    out = std::move(*parsed);
  } else {
    json.reject("is wrong: " + parsed.error().message);
  }
}

/// Absent and empty are the same.
void read_switch(const JsonValue& json, Keywords words, std::optional<bool>& out) {
  read_parsed(json, out, [&](const std::string& text) -> Result<std::optional<bool>> {
    if (text.empty()) return std::nullopt;
    return keyword_in(text, words).map([](std::size_t at) { return std::optional(at == 1); });
  });
}

AclEntry entry_in(const JsonValue& json, Policy policy) {
  AclEntry entry{policy};
  read_parsed(json["resource"], entry.resource, Resource::parse);
  read_parsed<std::vector<std::string>>(json["actions"], entry.actions, parse_actions);
  read_parsed(json["decision"], entry.allows,
              [](const std::string& text) { return keyword_in(text, decision_words); });
  for (const JsonValue& source : json["sourceIps"].items()) {
    read_parsed(source, entry.sources.emplace_back(), Network::parse);
  }
  return entry;
}

void write_entry(JsonWriter& json, const AclEntry& entry) {
  json.object([&] {
    json.member("resource", entry.resource.text());
    json.member("actions", names_of(entry.actions));
    json.member("decision", decision_words[entry.allows]);
    if (entry.sources.empty()) return;
    json.key("sourceIps").array([&] {
      for (const Network& source : entry.sources) json.value(source.text());
    });
  });
}

/// A complaint about the syntax would quote the text.
Result<void> read_secret_json(std::string_view subject, std::string_view text,
                              std::size_t max_values,
                              absl::FunctionRef<void(const JsonValue&)> read) {
  bool is_an_object = false;
  auto outcome = read_json(subject, text, max_values, [&](const JsonValue& root) {
    is_an_object = true;
    read(root);
  });
  if (is_an_object) return outcome;
  return fail(ResponseCode::invalid_parameter, "bad {}: it is not a JSON object", subject);
}

}  // namespace

Result<Actions> parse_actions(const std::vector<std::string>& names) {
  Actions actions = 0;
  for (const std::string& name : names) {
    const auto bit = keyword_in(name, action_words);
    if (!bit) return pass_on(bit);
    actions |= action_words[*bit] == "All" ? action::all : 1U << *bit;
  }
  if (actions == 0) return fail(ResponseCode::invalid_parameter, "there is no action");
  return actions;
}

std::vector<std::string> names_of(Actions actions) {
  if (actions == action::all) return {"All"};
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < std::size(action_words); ++bit) {
    if ((actions >> bit & 1) != 0) names.emplace_back(action_words[bit]);
  }
  return names;
}

Result<Resource> Resource::parse(std::string_view text) {
  if (text == "*") return Resource();
  const std::size_t colon = std::min(text.find(':'), text.size());
  const auto kind = keyword_in(text.substr(0, colon), kind_words);
  std::string_view name = text.substr(std::min(colon + 1, text.size()));
  const bool is_prefix = name.ends_with('*');
  name.remove_suffix(is_prefix ? 1 : 0);
  // A denial with a stray space, star or comma would match nothing, and so deny nothing.
  const auto is_stray = [](unsigned char c) { return c == '*' || c == ',' || c <= ' ' || c > '~'; };
  if (!kind || (name.empty() && !is_prefix) || std::ranges::any_of(name, is_stray)) {
    return fail(ResponseCode::invalid_parameter,
                "{} is not a resource, such as Topic:orders, Group:billing*, Cluster:* or *",
                excerpt(text));
  }
  return Resource{static_cast<ResourceKind>(*kind + 1), std::string(name), is_prefix};
}

std::string Resource::text() const {
  if (kind == ResourceKind::any) return "*";
  return fmt::format("{}:{}{}", kind_words[static_cast<std::size_t>(kind) - 1], name,
                     is_prefix ? "*" : "");
}

Result<Policy> parse_policy(std::string_view name) {
  if (name.empty()) return Policy::custom;
  return keyword_in(name, policy_words).map([](std::size_t at) { return static_cast<Policy>(at); });
}

std::string_view name_of(Policy policy) { return policy_words[static_cast<std::size_t>(policy)]; }

std::string subject_of(std::string_view user) { return fmt::format("User:{}", user); }

Result<std::string> user_in(std::string_view subject) {
  const std::string prefix = subject_of("");
  if (subject.size() > prefix.size() && absl::StartsWithIgnoreCase(std::string(subject), prefix)) {
    return std::string(subject.substr(prefix.size()));
  }
  return fail(ResponseCode::invalid_parameter, "{} is not a subject, such as User:alice",
              excerpt(subject));
}

static void read_value(const JsonValue& json, Acl& acl) {
  if (json["subject"].present()) read_parsed(json["subject"], acl.user, user_in);
  for (const JsonValue& part : json["policies"].items()) {
    Policy policy{};
    read_parsed(part["policyType"], policy, parse_policy);
    for (const JsonValue& entry : part["entries"].items()) {
      acl.entries.push_back(entry_in(entry, policy));
    }
  }
}

Result<Acl> parse_acl(std::string_view text) { return parse_json<Acl>("ACL", text); }

void write_value(JsonWriter& json, const Acl& acl) {
  const auto write_policy = [&](Policy policy) {
    json.member("policyType", name_of(policy));
    json.key("entries").array([&] {
      for (const AclEntry& entry : acl.entries) {
        if (entry.policy == policy) write_entry(json, entry);
      }
    });
  };
  json.object([&] {
    json.member("subject", subject_of(acl.user));
    json.key("policies").array([&] {
      for (const Policy policy : {Policy::custom, Policy::fallback}) {
        if (std::ranges::count(acl.entries, policy, &AclEntry::policy) == 0) continue;
        json.object([&] { write_policy(policy); });
      }
    });
  });
}

static void read_value(const JsonValue& json, UserDetails& user) {
  json["username"].read(user.name);
  json["password"].read(user.secret);
  if (user.secret == "") user.secret.reset();
  read_switch(json["userType"], type_words, user.is_super);
  read_switch(json["userStatus"], status_words, user.is_enabled);
}

Result<UserDetails> parse_user(std::string_view text) {
  UserDetails user;
  const auto read = [&](const JsonValue& json) { json.read(user); };
  return read_secret_json("user", text, max_json_values, read).map([&] { return user; });
}

void write_value(JsonWriter& json, const UserDetails& user) {
  json.object([&] {
    json.member("username", user.name);
    json.member("password", user.secret);
    if (user.is_super) json.member("userType", type_words[*user.is_super]);
    if (user.is_enabled) json.member("userStatus", status_words[*user.is_enabled]);
  });
}

Result<std::vector<Account>> parse_accounts(std::string_view text) {
  std::vector<UserDetails> users;
  std::vector<Acl> acls;
  const auto read =
      read_secret_json("list of users", text, any_number_of_values, [&](const JsonValue& json) {
        std::int32_t format = 0;
        json["format"].required().read(format);
        if (format != accounts_format) json["format"].reject("is that of a later Ramjet");
        json["users"].required().read(users);
        json["acls"].read(acls);
      });
  if (!read) return pass_on(read);

  std::vector<Account> accounts;
  std::ranges::transform(users, back_inserter(accounts), Account::from);
  std::ranges::sort(accounts, {}, &Account::name);
  for (Acl& acl : acls) {
    // One whose user has gone grants nothing.
    const auto owner = std::ranges::lower_bound(accounts, acl.user, {}, &Account::name);
    if (owner == accounts.end() || owner->name != acl.user) continue;
    std::ranges::move(acl.entries, back_inserter(owner->entries));
  }
  return accounts;
}

Result<std::vector<Account>> parse_accounts(std::string_view users, std::string_view acls) {
  return parse_accounts(fmt::format(R"({{"format":{},"users":{},"acls":{}}})", accounts_format,
                                    users.empty() ? "[]" : users, acls.empty() ? "[]" : acls));
}

std::string to_json(const std::vector<Account>& accounts) {
  return write_object([&](JsonWriter& json) {
    json.member("format", accounts_format);
    json.key("users").array([&] {
      for (const Account& account : accounts) json.value(account.details());
    });
    json.key("acls").array([&] {
      for (const Account& account : accounts) {
        if (!account.entries.empty()) json.value(Acl{account.name, account.entries});
      }
    });
  });
}

}  // namespace ramjet::protocol
