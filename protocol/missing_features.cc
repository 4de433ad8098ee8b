#include "protocol/missing_features.h"

#include "protocol/codes.h"

namespace ramjet::protocol {
namespace {

struct MissingFeature {
  std::int32_t first_code;
  std::int32_t last_code;
  std::string_view name;
};

constexpr MissingFeature missing_features[] = {
    {50, 54, "ACL 1.0; see `ramjet user`"},
    {301, 302, "filter servers"},
    {354, 355, "RocksDB stores"},
    {513, 513, "static topics"},
    {902, 903, "broker containers"},
    {905, 906, "slaves that act as master"},
    {908, 908, "controller mode; see `ramjet cluster`"},
    {1001, 1018, "controller mode; see `ramjet cluster`"},
    {2001, 2004, "flow control of cold reads"},
    {5001, 5001, "RocksDB stores"},
    {200056, 200056, "RocksDB stores"},
    {200070, 200079, "lite topics"},
};

bool is_about_users(RequestCode code) {
  return (code >= RequestCode::auth_create_user && code <= RequestCode::auth_list_acl) ||
         code == RequestCode::import_users;
}

}  // namespace

Error unsupported_request(std::int32_t code) {
  if (is_about_users(static_cast<RequestCode>(code))) {
    return {ResponseCode::request_code_not_supported,
            "only a broker with access.enabled has users and ACLs"};
  }
  std::string message = fmt::format("request code {} is not supported by Ramjet", code);
  for (const auto& [first, last, name] : missing_features) {
    if (code >= first && code <= last) message += fmt::format(", which has no {}", name);
  }
  return {ResponseCode::request_code_not_supported, std::move(message)};
}

}  // namespace ramjet::protocol
