#include <doctest/doctest.h>

#include "tests/broker/held.h"
#include "tests/support/eventually.h"
#include "tests/support/http_client.h"
#include "tests/support/text.h"

namespace ramjet::test {
namespace {

struct HttpPort {
  const std::uint16_t http_port = free_port();

  Page get(std::string_view target) const { return http_get(http_port, target); }
};

struct Watched : HttpPort, Holder {
  Watched() : Holder({{"http.listen", loopback(http_port)}}) {}
};

TEST_CASE_FIXTURE(Watched,
                  "the metrics count what all cores have served, and forget a deleted topic") {
  Peer other = on_topic(topic);
  const Receipt first = send(message("a"));
  other.send(other.message("b", 1));
  send_batch({"c", "d", "e"});
  CHECK(refuses(message(""), Code::message_illegal));
  join("one");
  const Pulled pulled = pull(from(0));
  commit(1);
  other.park(other.from(1, 1));
  call(sending_back(first.log_offset, -1));
  send_with("later", {"DELAY", "6"});
  CHECK(end(send_half("undone"), Answer::rollback) == Code::success);
  send_half("open");

  constexpr std::string_view ours = R"(topic="orders")";
  Page page;
  REQUIRE(eventually([&] {
    page = get("/metrics");
    return page.metric("ramjet_pending_timers") == 1 && page.metric("rocketmq_half_messages") == 1;
  }));
  CHECK(page.metric("rocketmq_messages_in_total", {ours}) == 5);
  CHECK(page.metric("rocketmq_message_size_count", {ours}) == 3);
  CHECK(page.metric("rocketmq_messages_out_total", {ours}) == 4);
  CHECK(page.metric("rocketmq_throughput_out_total", {ours}) == pulled.reply.frame().body.size());
  CHECK(page.metric("rocketmq_consumer_lag_messages", {ours}) == 4);
  CHECK(page.metric("rocketmq_consumer_inflight_messages", {ours}) == 3);
  CHECK(page.metric("rocketmq_send_to_dlq_messages_total", {ours}) == 1);
  CHECK(page.metric("rocketmq_rollback_messages_total", {ours}) == 1);
  CHECK(page.metric("rocketmq_consumer_connections") == 1);
  CHECK(page.metric("rocketmq_rpc_latency_milliseconds_count", {"message_illegal"}) == 1);
  CHECK(page.metric("ramjet_parked_pulls") == 1);
  CHECK(page.metric("ramjet_dead_letters") == 1);
  CHECK(page.metric("ramjet_name_servers") == 1);

  call(protocol::DeleteTopicRequest{topic});
  CHECK_FALSE(contains(get("/metrics").body, ours));
  CHECK(contains(get("/api/overview").body, R"("messages_in":8,)"));
}

TEST_CASE_FIXTURE(Watched, "the console finds messages, and says what is wrong with a request") {
  const Receipt sent = send_with("<b>", {"KEYS", "k1"}, 2);
  send(message("newer"));
  for (const std::string& query :
       {std::string("topic=orders&key=k1"), "id=" + sent.message_id,
        "topic=orders&id=" + sent.unique_key, std::string("topic=orders&queue=2&offset=0")}) {
    const std::string body = get("/api/messages?" + query).body;
    CHECK_MESSAGE(contains(body, R"("body":"<b>")"), query);
    CHECK_FALSE(contains(body, "newer"));
  }
  const std::string newest = get("/api/messages?topic=orders").body;
  REQUIRE(contains(newest, "<b>"));
  CHECK(newest.find("newer") < newest.find("<b>"));
  CHECK(contains(get("/api/topics?sort=messages&system=1&filter=ORD").body, R"("messages":2,)"));
  CHECK(contains(get("/api/groups?page=9223372036854775807").body, R"("groups":[])"));

  for (const auto& [target, status] : {std::pair("/api/topics?page=-1", 400),
                                       {"/api/groups?sort=rate", 400},
                                       {"/api/messages", 400},
                                       {"/api/messages?topic=orders&queue=x", 400},
                                       {"/api/topic?name=%00", 404},
                                       {"/api/group?name=none", 404},
                                       {"/api/other", 404},
                                       {"/../etc/passwd", 404}}) {
    CHECK_MESSAGE(get(target).status == status, std::string(target));
  }
}

TEST_CASE_FIXTURE(Watched, "the HTTP port changes nothing, and neither junk nor silence harms it") {
  const Descriptor silent = connect_to(http_port);
  CHECK(http_exchange(http_port, "POST /api/topics HTTP/1.1\r\nContent-Length: 0\r\n\r\n").status ==
        405);
  CHECK(http_exchange(http_port, noise(100) + "\r\n\r\n").status == 400);
  CHECK(http_exchange(http_port, "GET /" + std::string(20'000, 'a')).status == 400);
  const Page head = http_exchange(http_port, "HEAD /metrics HTTP/1.1\r\n\r\n");
  CHECK(head.status == 200);
  CHECK(head.body == "");

  for (const std::string host : {"evil.example", "127.0.0.1.evil.example", "localhost@evil", ""}) {
    CHECK_MESSAGE(http_get(http_port, "/api/overview", host).status == 403, host);
  }
  for (const std::string host : {"localhost:1", "127.0.0.2", "[::1]:5557"}) {
    CHECK_MESSAGE(http_get(http_port, "/", host).status == 200, host);
  }
  CHECK(http_get(http_port, "/metrics", "broker.example").status == 200);
  node().stop();
}

TEST_CASE_FIXTURE(HttpPort, "a master that cannot acknowledge is alive, and not ready") {
  Node node({{"http.listen", loopback(http_port)},
             {"http.console", "false"},
             {"replication.role", "sync_master"}});
  node.start();
  CHECK(get("/healthz").status == 200);
  const Page ready = get("/readyz");
  CHECK(ready.status == 503);
  CHECK(contains(ready.body, "slaves"));
  CHECK(get("/metrics").metric("ramjet_ready") == 0);
  CHECK(get("/").status == 404);
  CHECK(get("/api/overview").status == 404);
  node.stop();
}

}  // namespace
}  // namespace ramjet::test
