#include "runtime/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "runtime/blocking.h"
#include "runtime/cross_core.h"
#include "runtime/log.h"
#include "runtime/network.h"
#include "runtime/options.h"
#include "runtime/small_file.h"
#include "runtime/tls_session.h"
#include "runtime/units.h"

namespace ramjet {
namespace {

constexpr Duration reload_interval = 2s;
constexpr std::size_t max_pem_bytes = 1_MiB;
constexpr long self_signed_seconds = 10 * 365 * 24h / 1s;

template <auto release>
struct Release {
  void operator()(auto* object) const { release(object); }
};
using OwnedBio = std::unique_ptr<BIO, Release<BIO_free>>;
using OwnedCertificate = std::unique_ptr<X509, Release<X509_free>>;
using OwnedKey = std::unique_ptr<EVP_PKEY, Release<EVP_PKEY_free>>;
using OwnedContext = std::unique_ptr<SSL_CTX, Release<SSL_CTX_free>>;

struct Pem {
  std::string path;
  std::string text{};

  OwnedBio open() const {
    return OwnedBio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  }
  Failure lacks(std::string_view what) const {
    return fail(std::errc::invalid_argument, "{} has no {} in PEM format: {}", path, what,
                take_openssl_error());
  }

  bool operator==(const Pem&) const = default;
};

/// A certificate, those that vouch for it, and its key.
struct TlsIdentity {
  std::vector<OwnedCertificate> chain;
  OwnedKey key;
};

Result<std::vector<OwnedCertificate>> certificates_in(const Pem& file) {
  std::vector<OwnedCertificate> all;
  const OwnedBio bio = file.open();
  ERR_clear_error();
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr))
    all.emplace_back(next);
  const bool has_read_all = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  if (all.empty() || !has_read_all) return file.lacks("whole certificates");
  ERR_clear_error();
  return all;
}

Result<TlsIdentity> identity_in(const Pem& certificate, const Pem& key_file) {
  auto chain = certificates_in(certificate);
  if (!chain) return pass_on(chain);
  // Otherwise OpenSSL would ask for one on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  OwnedKey key(PEM_read_bio_PrivateKey(key_file.open().get(), nullptr, no_passphrase, nullptr));
  if (!key) return key_file.lacks("unencrypted private key");
  if (X509_check_private_key(chain->front().get(), key.get()) != 1) {
    return fail(std::errc::invalid_argument, "{} is not the key of {}: {}", key_file.path,
                certificate.path, take_openssl_error());
  }
  return TlsIdentity{std::move(*chain), std::move(key)};
}

Result<TlsIdentity> self_signed_identity() {
  TlsIdentity made{.key = OwnedKey(EVP_EC_gen("P-256"))};
  X509* certificate = made.chain.emplace_back(X509_new()).get();
  X509_NAME* name = X509_get_subject_name(certificate);
  const auto* common_name = reinterpret_cast<const unsigned char*>("Ramjet");
  const bool is_made =
      made.key && X509_set_version(certificate, X509_VERSION_3) &&
      ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), wall_time_ms()) &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -self_signed_seconds) &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), self_signed_seconds) &&
      X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, common_name, -1, -1, 0) &&
      X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, made.key.get()) &&
      X509_sign(certificate, made.key.get(), EVP_sha256());
  if (is_made) return made;
  return fail(std::errc::not_supported, "cannot make a certificate: {}", take_openssl_error());
}

int verify_peer(X509_STORE_CTX* check, void* own_certificate) {
  const bool is_ours =
      own_certificate != nullptr &&
      X509_cmp(X509_STORE_CTX_get0_cert(check), static_cast<X509*>(own_certificate)) == 0;
  return is_ours || X509_verify_cert(check) == 1;
}

Result<OwnedContext> context_for(const SSL_METHOD* end, const TlsIdentity& identity,
                                 const Pem& authority, int verification) {
  OwnedContext owned(SSL_CTX_new(end));
  SSL_CTX* context = owned.get();
  if (!owned) return fail(std::errc::not_supported, "cannot use TLS: {}", take_openssl_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Connections are long, and a cache of sessions would be a lock that the cores share.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_verify(context, verification, nullptr);

  bool is_usable = true;
  for (const OwnedCertificate& link : identity.chain) {
    is_usable = is_usable && (link == identity.chain.front()
                                  ? SSL_CTX_use_certificate(context, link.get()) &&
                                        SSL_CTX_use_PrivateKey(context, identity.key.get())
                                  : SSL_CTX_add1_chain_cert(context, link.get()));
  }
  if (!is_usable) {
    return fail(std::errc::invalid_argument, "cannot use the certificate: {}",
                take_openssl_error());
  }
  SSL_CTX_set_cert_verify_callback(context, verify_peer, SSL_CTX_get0_certificate(context));

  if (authority.path.empty()) return owned;
  const auto trusted = certificates_in(authority);
  if (!trusted) return pass_on(trusted);
  for (const OwnedCertificate& one : *trusted) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), one.get());
  }
  return owned;
}

int verification_of(ClientAuth clients) {
  if (clients == ClientAuth::none) return SSL_VERIFY_NONE;
  return SSL_VERIFY_PEER | (clients == ClientAuth::require ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0);
}

}  // namespace

struct Tls::Files {
  Pem certificate;
  Pem key;
  Pem client_authority;
  Pem authority;

  bool operator==(const Files&) const = default;
};

struct Tls::Contexts {
  static Result<std::shared_ptr<const Contexts>> from(const TlsOptions& options, Files files) {
    const bool has_certificate = !files.certificate.path.empty();
    Result<TlsIdentity> identity;
    if (has_certificate) {
      identity = identity_in(files.certificate, files.key);
    } else if (options.mode != TlsMode::disabled) {
      identity = self_signed_identity();
    }
    if (!identity) return pass_on(identity);

    auto server = context_for(TLS_server_method(), *identity, files.client_authority,
                              verification_of(options.client_auth));
    auto client = context_for(TLS_client_method(), *identity, files.authority, SSL_VERIFY_PEER);
    if (!server || !client) return pass_on(server ? client : server);
    // Only the bundle: a directory of authorities would be searched during a handshake, on a core.
    if (options.outgoing && files.authority.path.empty()) {
      SSL_CTX_set_default_verify_file(client->get());
    }
    return std::make_shared<Contexts>(std::move(files), std::move(*server), std::move(*client));
  }

  Files files;
  OwnedContext server;
  OwnedContext client;
};

Result<Tls::Files> Tls::read_files(const TlsOptions& options) {
  Files files{
      {options.certificate}, {options.key}, {options.client_authority}, {options.authority}};
  for (Pem* pem : {&files.certificate, &files.key, &files.client_authority, &files.authority}) {
    if (pem->path.empty()) continue;
    auto text = read_text_file(pem->path, max_pem_bytes);
    if (!text) return pass_on(text);
    pem->text = std::move(*text);
  }
  return files;
}

Result<std::shared_ptr<Tls>> Tls::load(TlsOptions options) {
  const auto contexts = read_files(options).and_then(
      [&](Files files) { return Contexts::from(options, std::move(files)); });
  if (!contexts) return pass_on(contexts);
  std::shared_ptr<Tls> tls(new Tls(std::move(options)));
  tls->by_core_.assign(RuntimeOptions::max_cores, *contexts);
  return tls;
}

Task<Result<void>> Tls::accept(Socket& socket) const {
  SSL* ssl = SSL_new(by_core_[this_core()]->server.get());
  auto session = std::make_unique<TlsSession>(ssl);
  SSL_set_accept_state(ssl);
  co_return co_await socket.start_tls(std::move(session));
}

Task<Result<void>> Tls::connect(Socket& socket, const std::string& host) const {
  SSL* ssl = SSL_new(by_core_[this_core()]->client.get());
  auto session = std::make_unique<TlsSession>(ssl);
  SSL_set_connect_state(ssl);
  const bool is_named =
      Network::parse(host)
          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str())
          : SSL_set1_host(ssl, host.c_str()) && SSL_set_tlsext_host_name(ssl, host.c_str());
  if (!is_named) co_return fail(std::errc::invalid_argument, "TLS: {}", take_openssl_error());
  co_return co_await socket.start_tls(std::move(session));
}

Task<void> Tls::keep_reloading(Cancellation& stopping) {
  Result<Files> last = by_core_[this_core()]->files;
  if (*last == Files()) co_return;
  while (co_await stopping.sleep_for(reload_interval)) {
    const auto files = co_await run_blocking([this] { return read_files(options_); });
    const bool is_same = files ? last && *last == *files : !last;
    last = files;
    if (is_same) continue;

    const auto fresh = co_await run_blocking(
        [&] { return files ? Contexts::from(options_, *files) : pass_on(files); });
    if (!fresh) {
      log::warn("keeping the TLS certificates as they were: {}", fresh.error().message);
      continue;
    }
    for (CoreId core = 0; core < core_count(); ++core) {
      post_to(core, [this, core, contexts = *fresh] { by_core_[core] = contexts; });
    }
    co_await await_all_posts();
    log::info("reloaded the TLS certificates");
  }
}

}  // namespace ramjet
