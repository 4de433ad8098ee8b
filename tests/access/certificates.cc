#include "tests/access/certificates.h"

#include <doctest/doctest.h>

namespace ramjet::test {
namespace {

void make_certificate(std::vector<std::string> more) {
  std::vector<std::string> arguments{
      "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const Finished made = run_program({.arguments = arguments, .program = "openssl"});
  REQUIRE_MESSAGE(made.status == 0, made.errors);
}

}  // namespace

Authority::Authority() {
  make_certificate(
      {"-subj", "/CN=authority", "-out", file, "-keyout", directory / "authority.key"});
}

Authority::Issued Authority::issue(const std::string& names) {
  const std::string stem = directory / std::to_string(++issued_);
  const Issued made{stem + ".pem", stem + ".key"};
  make_certificate({"-subj", "/CN=server", "-CA", file, "-CAkey", directory / "authority.key",
                    "-addext", "subjectAltName=" + names, "-out", made.certificate, "-keyout",
                    made.key});
  return made;
}

Settings Authority::enforcing() {
  const auto [certificate, key] = issue();
  return {{"tls.mode", "enforcing"},
          {"tls.certificate", certificate},
          {"tls.key", key},
          {"tls.authority", file}};
}

}  // namespace ramjet::test
