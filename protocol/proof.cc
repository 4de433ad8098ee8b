#include "protocol/proof.h"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "runtime/assert.h"

namespace ramjet::protocol {

std::string new_nonce() {
  std::array<unsigned char, nonce_bytes / 2> random;
  RAMJET_ASSERT(RAND_bytes(random.data(), random.size()) == 1);
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string proof_of(std::string_view claim, std::string_view secret) {
  std::array<unsigned char, proof_bytes / 2> digest;
  RAMJET_ASSERT(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
                     reinterpret_cast<const unsigned char*>(claim.data()), claim.size(),
                     digest.data(), nullptr) != nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace ramjet::protocol
