#include <doctest/doctest.h>

#include <fstream>

#include "config/render.h"
#include "tests/support/machine.h"
#include "tests/support/text.h"

namespace ramjet::config {
namespace {

Configuration broker_from(std::string name, std::string text,
                          std::vector<std::string> overrides = {}) {
  return review({.role = Role::broker,
                 .file = std::move(name),
                 .overrides = std::move(overrides),
                 .contents = std::move(text)});
}

/// All that it would print.
std::string everything_said(const Configuration& configuration) {
  std::string text = render_toml(configuration) + render_changes(configuration);
  for (const Error& fault : configuration.faults) text += fault.message;
  for (const std::string& warning : configuration.warnings) text += warning;
  return text;
}

bool stops_for(const Configuration& configuration, std::string_view cause) {
  if (configuration.faults.size() == 1 && test::contains(configuration.faults[0].message, cause))
    return true;
  for (const Error& fault : configuration.faults) MESSAGE(fault.message);
  return false;
}

TEST_CASE("any of RocketMQ's switches turns access control on, however it is written") {
  for (const std::string lines : {"aclEnable=true", "aclEnable true", "aclenable: TRUE",
                                  "\u00a0aclEnable=true", "authorizationEnabled=true",
                                  "aclEnable=true\nauthenticationEnabled=false\nacl_enable=false",
                                  "authenticationEnabled=true\nauthorizationEnabled=true",
                                  "authenticationEnabled=true\naclEnable=true"}) {
    CAPTURE(lines);
    const Configuration read = broker_from("b.conf", lines, {"replication.allow=10.0.0.2"});
    CHECK((read.faults.empty() && read.warnings.empty()));
    CHECK((read.settings.broker.access.enabled && read.settings.broker.access.acls));
  }
  const auto access_of = [](const std::string& lines) {
    return broker_from("b.conf", lines).settings.broker.access;
  };
  CHECK(!access_of("aclEnable=false\n;authenticationEnabled=true").enabled);
  CHECK((access_of("authenticationEnabled=true").enabled &&
         !access_of("authenticationEnabled=true").acls));
}

TEST_CASE("a security key of broker.conf is in effect, or stops start-up") {
  const Configuration read = broker_from("b.conf", R"(
innerClientAuthenticationCredentials={"accessKey":"inner","secretKey":"hush #1"}
initAuthenticationUser={"username":"root","password":"hush-2"}
authenticationMetadataProvider=org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider
authorizationStrategy=org.apache.rocketmq.auth.authorization.strategy.StatefulAuthorizationStrategy
tls.server.mode=enforcing
tls.server.certPath=/c
tls.server.keyPath=/k
tls.server.authClient=true
tls.server.need.client.auth=require
tls.server.trustCertPath=/t)");
  CHECK((read.faults.empty() && read.warnings.empty()));
  const auto& [user, secret] = read.settings.broker.security.credentials;
  CHECK((user == "inner" && secret == "hush #1" &&
         read.settings.broker.access.first_user.secret == "hush-2"));
  const TlsOptions& tls = read.settings.tls;
  CHECK((tls.mode == TlsMode::enforcing && tls.outgoing && tls.client_auth == ClientAuth::require));
  CHECK(tls.certificate + tls.key + tls.client_authority == "/c/k/t");
  CHECK(!test::contains(everything_said(read), "hush"));

  for (const std::string line :
       {"aclEnable=true # on", "aclEnable=yes", "aclEnabled=true", "authorizationEnable=true",
        "tls.server.mode\uff1denforcing", "tls.server.mod=enforcing", "aclEnable\uff1dtrue",
        "authenticationWhitelist=10", "authorizationProvider=com.example.Own",
        "authorizationMetadataProvider=com.example.Own", "migrateAuthFromV1Enabled=true",
        "tls.server.authClient=true", "tls.server.keyPassword=hush", "tls.protocols=TLSv1.3",
        R"(initAuthenticationUser={"password":"hush)",
        R"(innerClientAuthenticationCredentials={"secretKey":"hush"})"}) {
    CAPTURE(line);
    const Configuration refused = broker_from("b.conf", line);
    CHECK(stops_for(refused, "b.conf:1: "));
    CHECK(!test::contains(everything_said(refused), "hush"));
  }
}

TEST_CASE("settings that would leave a way round security stop start-up") {
  const auto with = [](const std::string& toml) { return broker_from("r.toml", toml); };
  CHECK(stops_for(with("access.enabled = true\nbroker.listen = '0.0.0.0:10911'"),
                  "replication.allow"));
  CHECK(stops_for(broker_from("b.conf", "aclEnable=true"), "replication.allow"));
  CHECK(stops_for(with("replication.rocketmq_peers = true"), "replication.allow"));
  CHECK(stops_for(
      with("access.enabled = true\nbroker.id = 1\n[replication]\nrole = 'slave'\nmaster = 'm:1'"),
      "a replica needs the secret"));
  CHECK(stops_for(review({.overrides = {"access.enabled=true"}}),
                  "the name server needs the secret"));
  CHECK(stops_for(with("tls = { client_auth = 'require', client_authority = 'a' }"), "enforcing"));
  CHECK(stops_for(with("tls.client_auth = 'optional'"), "go together"));
  CHECK(stops_for(with("tls.key = 'k'"), "go together"));
  CHECK(stops_for(review({.overrides = {"tls.mode=enforcing", "tls.outgoing=false"}}),
                  "its own name server"));
}

TEST_CASE("a secret comes from a file as people save it, and is never shown") {
  const test::ScratchDirectory scratch;
  const auto from_file = [&](const std::string& text) {
    std::ofstream(scratch / "secret", std::ios::binary) << text;
    return review(
        {.overrides = {"access.enabled=true", "access.secret_file=" + scratch / "secret"}});
  };
  for (const std::string text : {"hush me", "hush me\n", "\xEF\xBB\xBFhush me\r\n\r\n"}) {
    const Configuration read = from_file(text);
    CHECK(read.settings.nameserver.security.credentials.secret == "hush me");
    CHECK((read.faults.empty() && !test::contains(everything_said(read), "hush")));
  }
  CHECK(stops_for(from_file("\n"), "on one line"));
  CHECK(stops_for(from_file("hush\nhush"), "on one line"));
  for (const Configuration& refused : {review({.overrides = {"access.secret=hush"}}),
                                       review({.overrides = {"access.secret hush"}}),
                                       broker_from("r.toml", "access.secret = hush")}) {
    CHECK((refused.faults.size() == 1 && !test::contains(everything_said(refused), "hush")));
  }
}

}  // namespace
}  // namespace ramjet::config
