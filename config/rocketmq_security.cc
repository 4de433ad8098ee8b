#include "config/rocketmq_security.h"

#include <algorithm>

#include "config/spelling.h"
#include "protocol/bodies/json_reader.h"
#include "protocol/text.h"

namespace ramjet::config {
namespace {

constexpr std::array<std::string_view, 3> switches{"aclEnable", "authenticationEnabled",
                                                   "authorizationEnabled"};

class SecurityReader {
 public:
  SecurityReader(Draft& draft, const std::string& path, std::vector<JavaProperty>& lines)
      : draft_(draft), path_(path), lines_(lines) {}

  void read() {
    const auto old_acl = take_switch(switches[0]);
    const auto authentication = take_switch(switches[1]);
    const auto authorization = take_switch(switches[2]);
    for (const auto& line : {old_acl, authentication, authorization}) {
      if (line) set("access.enabled", "true", *line);
    }
    if (authentication && !authorization && !old_acl) set("access.acls", "false", *authentication);

    refuse_near_misses();

    take_credentials("innerClientAuthenticationCredentials", {"accessKey", "access.user"},
                     {"secretKey", "access.secret"});
    take_credentials("initAuthenticationUser", {"username", "access.first_user"},
                     {"password", "access.first_secret"});

    // Ramjet verifies every certificate that it asks for.
    if (const auto verify = take_switch("tls.server.authClient");
        verify && !asks_for_certificates()) {
      draft_.note(
          fail(std::errc::invalid_argument,
               "{}: tls.server.authClient checks nothing without tls.server.need.client.auth",
               origin_of(*verify)));
    }
  }

 private:
  struct Member {
    std::string_view name;
    std::string_view key;
  };

  std::string origin_of(const JavaProperty& line) const {
    return fmt::format("{}:{}", path_, line.line);
  }

  static bool is_named(const JavaProperty& line, std::string_view name) {
    return !is_commented_out(line.name) && letters_of(line.name) == letters_of(name);
  }

  std::vector<JavaProperty> take(std::string_view name) {
    const auto is_it = [&](const JavaProperty& line) { return is_named(line, name); };
    std::vector<JavaProperty> taken;
    std::ranges::copy_if(lines_, back_inserter(taken), is_it);
    std::erase_if(lines_, is_it);
    for (JavaProperty& line : taken) line.name = name;
    return taken;
  }

  /// Yields the line that turns it on, if one does.
  std::optional<JavaProperty> take_switch(std::string_view name) {
    std::optional<JavaProperty> on;
    for (const JavaProperty& line : take(name)) {
      const auto word = parse_word(line.value, {"true", "false"});
      if (!word) draft_.note(pass_on(word, fmt::format("{}: {}", origin_of(line), name)));
      if (word == 0U) on = line;
    }
    return on;
  }

  /// A slip of the pen must not leave the broker open. After a full-width `=`, the value is part of
  /// the name.
  void refuse_near_misses() {
    std::erase_if(lines_, [this](const JavaProperty& line) {
      std::string letters = letters_of(line.name);
      if (letters.ends_with("true")) letters.resize(letters.size() - 4);
      if (is_commented_out(line.name) || letters_of(line.value) == "false") return false;
      const auto meant = std::ranges::find_if(switches, [&](std::string_view name) {
        return letters.size() <= name.size() + 2 && edit_distance(letters, letters_of(name)) <= 2;
      });
      if (meant == switches.end()) return false;
      draft_.note(fail(std::errc::invalid_argument, "{}: {} is not safe to ignore; is it {}=true?",
                       origin_of(line), protocol::excerpt(line.name), *meant));
      return true;
    });
  }

  void take_credentials(std::string_view name, Member user, Member secret) {
    for (const JavaProperty& line : take(name)) {
      if (line.value.empty()) continue;
      std::string users_name;
      std::string its_secret;
      const auto read = protocol::read_json(name, line.value, 16, [&](const auto& json) {
        json[user.name].required().read(users_name);
        json[secret.name].required().read(its_secret);
      });
      if (read) {
        set(user.key, users_name, line);
        set(secret.key, its_secret, line);
      } else {
        // The parser's own words would quote the secret.
        draft_.note(fail(std::errc::invalid_argument, R"({}: {} must be {{"{}":"...","{}":"..."}})",
                         origin_of(line), name, user.name, secret.name));
      }
    }
  }

  bool asks_for_certificates() const {
    return std::ranges::any_of(lines_, [](const JavaProperty& line) {
      return is_named(line, "tls.server.need.client.auth") && letters_of(line.value) != "none";
    });
  }

  void set(std::string_view key, std::string_view text, const JavaProperty& line) {
    draft_.note(draft_.set(**draft_.find(key), text, origin_of(line), line.name));
  }

  Draft& draft_;
  const std::string& path_;
  std::vector<JavaProperty>& lines_;
};

}  // namespace

void take_security_lines(Draft& draft, const std::string& path, std::vector<JavaProperty>& lines) {
  SecurityReader(draft, path, lines).read();
}

}  // namespace ramjet::config
