#include "protocol/signature.h"

#include <absl/container/inlined_vector.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "protocol/frame_writer.h"

namespace ramjet::protocol {
namespace {

constexpr std::string_view signature_field = "Signature";
constexpr std::size_t signature_bytes = 28;
constexpr std::int32_t version_4_9_3 = 399;

using SignedFields = absl::InlinedVector<Field, 32>;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Each thread has one, since making it costs more than a signature.
class Signer {
 public:
  Signer() {
    EVP_MAC* hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    context_ = EVP_MAC_CTX_new(hmac);
    EVP_MAC_free(hmac);
    char digest[] = "SHA1";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0), OSSL_PARAM_END};
    RAMJET_ASSERT(context_ != nullptr && EVP_MAC_CTX_set_params(context_, parameters));
  }
  ~Signer() { EVP_MAC_CTX_free(context_); }

  /// The result lasts until the next call. `secret` must not be empty.
  std::string_view sign(std::string_view secret, SignedFields& fields, std::string_view body) {
    // Java's binary headers have some fields twice. As everywhere, the last counts.
    std::ranges::sort(fields, {},
                      [](const Field& one) { return std::pair(one.key, one.key.data()); });
    values_.clear();
    for (auto field = fields.begin(); field != fields.end(); ++field) {
      if (field + 1 == fields.end() || field[1].key != field->key) values_.append(field->value);
    }

    std::array<unsigned char, SHA_DIGEST_LENGTH> digest;
    std::size_t size = 0;
    const bool is_done = EVP_MAC_init(context_, unsigned_bytes(secret), secret.size(), nullptr) &&
                         EVP_MAC_update(context_, unsigned_bytes(values_.view()), values_.size()) &&
                         EVP_MAC_update(context_, unsigned_bytes(body), body.size()) &&
                         EVP_MAC_final(context_, digest.data(), &size, digest.size());
    RAMJET_ASSERT(is_done);
    EVP_EncodeBlock(base64_.data(), digest.data(), digest.size());
    return {reinterpret_cast<const char*>(base64_.data()), signature_bytes};
  }

 private:
  EVP_MAC_CTX* context_;
  Buffer values_;
  std::array<unsigned char, signature_bytes + 1> base64_{};
};

thread_local Signer signer;

/// Some clients add a field after they have signed.
bool is_left_unsigned(const Header& header, std::string_view key) {
  return key == signature_field || (key == "SecurityToken" && header.language == Language::go) ||
         (key == "_UNIQUE_KEY_QUERY" && header.version <= version_4_9_3);
}

}  // namespace

void sign_request(Buffer& out, std::size_t start, const Credentials& credentials) {
  Buffer original(out.view().substr(start));
  out.truncate(start);
  FrameParser parser;
  const Frame request = parser.parse(original.span()).value();
  SignedFields fields(request.header.fields.begin(), request.header.fields.end());
  fields.push_back({user_field, credentials.user});

  FrameWriter writer(out, request.header);
  for (const auto& [key, value] : fields) writer.add_text(key, value);
  writer.add_text(signature_field, signer.sign(credentials.secret, fields, request.body));
  writer.finish(request.body.size());
  out.append(request.body);
}

bool is_signed_with(const Frame& request, std::string_view secret) {
  SignedFields fields;
  for (const Field& field : request.header.fields) {
    if (!is_left_unsigned(request.header, field.key)) fields.push_back(field);
  }
  const std::string_view claimed = request.header.find(signature_field);
  const std::string_view right = signer.sign(secret.empty() ? "-" : secret, fields, request.body);
  return claimed.size() == right.size() &&
         CRYPTO_memcmp(claimed.data(), right.data(), right.size()) == 0 && !secret.empty();
}

bool is_same_secret(std::string_view one, std::string_view other) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> ones;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> others;
  return SHA256(unsigned_bytes(one), one.size(), ones.data()) != nullptr &&
         SHA256(unsigned_bytes(other), other.size(), others.data()) != nullptr &&
         CRYPTO_memcmp(ones.data(), others.data(), ones.size()) == 0;
}

}  // namespace ramjet::protocol
