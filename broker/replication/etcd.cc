#include "broker/replication/etcd.h"

#include <absl/strings/escaping.h>

#include "broker/replication/etcd_gateway.h"
#include "protocol/bodies/json_reader.h"
#include "runtime/blocking.h"
#include "runtime/semaphore.h"
#include "runtime/thread_pool.h"

// The gateway has keys and values in base64 and 64-bit numbers as strings, and leaves out all that
// is false, zero or empty.

namespace ramjet::broker {
namespace {

using protocol::JsonValue;

/// Yields the cluster's revision. Having one tells etcd's answer from any other JSON.
template <typename Read>
Result<std::int64_t> parse_answer(const std::string& json, Read read) {
  std::int64_t revision = 0;
  const auto parsed = protocol::read_json("etcd's answer", json, protocol::max_json_values,
                                          [&](const JsonValue& root) {
                                            root["header"]["revision"].required().read(revision);
                                            read(root);
                                          });
  return parsed.map([&] { return revision; });
}

EtcdKey::Value value_in(const JsonValue& range) {
  EtcdKey::Value value;
  for (const JsonValue& pair : range["kvs"].items()) {
    pair["mod_revision"].required().read(value.revision);
    std::string base64;
    pair["value"].read(base64);
    if (!absl::Base64Unescape(base64, &value.bytes)) pair["value"].reject("is not base64");
  }
  return value;
}

class GatewayKey final : public EtcdKey {
 public:
  /// Not on a core, whose CPU the thread would inherit.
  GatewayKey(std::unique_ptr<EtcdGateway> gateway, const std::string& name)
      : gateway_(std::move(gateway)), name_(absl::Base64Escape(name)) {}

  Task<Result<Value>> read() override {
    const auto answer = co_await post("/v3/kv/range", range_request());
    if (!answer) co_return pass_on(answer);
    Value value;
    const auto parsed =
        parse_answer(answer->json, [&](const JsonValue& root) { value = value_in(root); });
    if (!parsed) co_return pass_on(parsed);
    co_return value;
  }

  Task<Result<Swap>> swap(std::int64_t revision, std::string bytes) override {
    const auto answer = co_await post("/v3/kv/txn", swap_request(revision, bytes));
    if (!answer) co_return pass_on(answer);
    Swap outcome;
    const auto latest = parse_answer(answer->json, [&](const JsonValue& root) {
      root["succeeded"].read(outcome.succeeded);
      if (outcome.succeeded) return;
      for (const JsonValue& response : root["responses"].required().items()) {
        outcome.value = value_in(response["response_range"].required());
      }
    });
    if (!latest) co_return pass_on(latest);
    if (outcome.succeeded) co_return Swap{true, {*latest, std::move(bytes)}};
    if (answer->is_repeat) {
      co_return fail(std::errc::timed_out,
                     "the key in etcd has changed, perhaps by a try that got no answer");
    }
    co_return outcome;
  }

  Task<void> close() override {
    gateway_->interrupt();
    const auto turn = co_await turn_.acquire();
    // Joining a thread blocks.
    co_await run_blocking([thread = std::move(thread_)]() mutable {
      thread.reset();
      return true;
    });
  }

 private:
  std::string range_request() const { return fmt::format(R"({{"key":"{}"}})", name_); }

  std::string swap_request(std::int64_t revision, const std::string& bytes) const {
    return fmt::format(
        R"({{"compare":[{{"key":"{0}","target":"MOD","result":"EQUAL","mod_revision":"{1}"}}],)"
        R"("success":[{{"request_put":{{"key":"{0}","value":"{2}"}}}}],)"
        R"("failure":[{{"request_range":{3}}}]}})",
        name_, revision, absl::Base64Escape(bytes), range_request());
  }

  Task<Result<EtcdGateway::Answer>> post(std::string path, std::string json) {
    const auto turn = co_await turn_.acquire();
    if (!thread_) co_return fail(std::errc::operation_canceled, "the broker is stopping");
    co_return co_await run_blocking([&] { return gateway_->post(path, json); }, *thread_);
  }

  const std::unique_ptr<EtcdGateway> gateway_;
  /// In base64.
  const std::string name_;
  /// Of its own, so that a silent etcd never holds up the disk.
  std::unique_ptr<ThreadPool> thread_ = std::make_unique<ThreadPool>("ramjet-etcd", 1);
  Semaphore turn_{1};
};

}  // namespace

Task<Result<std::unique_ptr<EtcdKey>>> EtcdKey::open(EtcdOptions options, std::string name) {
  co_return co_await run_blocking([&]() -> Result<std::unique_ptr<EtcdKey>> {
    auto gateway = EtcdGateway::open(options);
    if (!gateway) return pass_on(gateway);
    return std::make_unique<GatewayKey>(std::move(*gateway), options.prefix + name);
  });
}

}  // namespace ramjet::broker
