#include "cli/credentials.h"

#include <cstdlib>

#include "config/load.h"
#include "protocol/names.h"
#include "runtime/small_file.h"
#include "runtime/tls.h"

namespace ramjet::cli {
namespace {

std::string or_variable(const std::string& given, const char* variable) {
  const char* value = std::getenv(variable);
  return given.empty() && value != nullptr ? value : given;
}

}  // namespace

void SecurityFlags::add_to(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {text_flag("--user", "NAME", "Sign as this user; default: $RAMJET_USER, or admin", user_),
       text_flag("--secret-file", "FILE", "Has that user's secret; default: $RAMJET_SECRET has it",
                 secret_file_),
       switch_flag("--tls", "Use TLS, as the three below do too", tls_.outgoing),
       text_flag("--tls-authority", "FILE",
                 "Vouches for servers; default: $RAMJET_TLS_AUTHORITY, or the system's",
                 tls_.authority),
       text_flag("--tls-certificate", "FILE",
                 "For servers that ask; default: $RAMJET_TLS_CERTIFICATE", tls_.certificate),
       text_flag("--tls-key", "FILE", "Its key; default: $RAMJET_TLS_KEY", tls_.key)});
}

Result<protocol::Security> SecurityFlags::resolve() const {
  protocol::Security security;
  const auto secret = find_secret(secret_file_, config::secret_variable);
  if (!secret) return pass_on(secret);
  security.credentials.secret = *secret;
  if (const std::string user = or_variable(user_, "RAMJET_USER"); !user.empty()) {
    if (const auto named = protocol::check_user_name(user); !named) {
      return pass_on_as(Exit::usage, named);
    }
    if (secret->empty()) {
      return fail(Exit::usage, "user {} needs a secret: use --secret-file or {}", user,
                  config::secret_variable);
    }
    security.credentials.user = user;
  }

  TlsOptions options = tls_;
  options.authority = or_variable(options.authority, "RAMJET_TLS_AUTHORITY");
  options.certificate = or_variable(options.certificate, "RAMJET_TLS_CERTIFICATE");
  options.key = or_variable(options.key, "RAMJET_TLS_KEY");
  if (options.certificate.empty() != options.key.empty()) {
    return fail(Exit::usage, "--tls-certificate and --tls-key go together");
  }
  options.outgoing |= !options.authority.empty() || !options.certificate.empty();
  if (!options.outgoing) return security;
  const auto tls = Tls::load(options);
  if (!tls) return pass_on_as(Exit::usage, tls);
  security.tls = *tls;
  return security;
}

Result<std::string> find_secret(const std::string& file, const char* variable) {
  if (file.empty()) return or_variable("", variable);
  const auto secret = read_secret_file(file);
  if (!secret) return pass_on_as(Exit::usage, secret);
  return secret;
}

}  // namespace ramjet::cli
