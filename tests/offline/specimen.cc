#include "tests/offline/specimen.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "store/layout.h"
#include "store/rocketmq_checkpoint.h"
#include "tests/support/text.h"

namespace ramjet::test {

namespace fs = std::filesystem;

Specimen::Specimen() {
  node.start();
  peer().create_topic(2);
}

Specimen::Specimen(int count) : Specimen() {
  for (int i = 0; i < count; ++i) send(noise(41'000, i + 1));
  node.stop();
}

void Specimen::send(std::string body, std::string_view properties) {
  Peer producer = peer();
  const auto queue = static_cast<std::int32_t>(sent.size() % 2);
  const Receipt receipt = producer.send(producer.message(body, queue, properties));
  sent.push_back({queue, receipt.queue_offset, receipt.log_offset, std::move(body)});
}

Finished Specimen::run(const std::string& command, const Strings& arguments,
                       std::function<void()> set_up) const {
  Launch launch{.arguments = {"store", command, root}, .set_up = std::move(set_up)};
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  return run_program(launch);
}

std::string Specimen::segment(std::int64_t place) const {
  return path("commitlog/" + store::file_name_at(place - place % segment_bytes));
}

std::set<std::size_t> Specimen::messages_in(std::int64_t start, std::int64_t end) const {
  std::set<std::size_t> found;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (place(i) >= start && place(i) < end) found.insert(i);
  }
  return found;
}

std::string Specimen::log_bytes(std::int64_t start, std::int64_t end) const {
  return contents_of(segment(start)).substr(start % segment_bytes, end - start);
}

void Specimen::overwrite(std::int64_t place, std::string_view bytes) const {
  std::fstream file(segment(place), std::ios::binary | std::ios::in | std::ios::out);
  REQUIRE(file.seekp(place % segment_bytes).write(bytes.data(), std::ssize(bytes)).good());
}

void Specimen::flip(std::int64_t place) const {
  overwrite(place, std::string(1, static_cast<char>(log_bytes(place, place + 1)[0] ^ 0x10)));
}

void Specimen::give_to_rocketmq() const {
  const std::string summary = lines_of_kind(run("inspect", {"--json"}).output, "summary").at(0);
  write_file(path("checkpoint"),
             store::encode_rocketmq_checkpoint(number(summary, "log_end"),
                                               number(summary, "newest_time_ms")));
  fs::remove_all(path("ramjet"));
  for (const auto& entry : fs::recursive_directory_iterator(path("consumequeue"))) {
    if (entry.is_regular_file()) fs::resize_file(entry, 20 * entries_per_file);
  }
}

std::map<std::string, std::string> Specimen::snapshot() const {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const std::string contents = entry.is_regular_file() && entry.file_size() <= segment_bytes
                                     ? contents_of(entry.path())
                                     : "";
    files[entry.path()] = fmt::format("{} {}", entry.last_write_time().time_since_epoch().count(),
                                      protocol::masked_crc(contents));
  }
  return files;
}

std::string Specimen::only_finding(const std::string& kind, int status) const {
  const Finished verified = run("verify", {"--json"});
  INFO(verified.output, verified.errors);
  CHECK(verified.status == status);
  const Strings lines = lines_of_kind(verified.output, kind);
  REQUIRE(lines.size() == 1);
  return lines[0];
}

void Specimen::check_reports_losses(const std::string& report,
                                    const std::set<std::size_t>& lost) const {
  std::set<std::size_t> reported;
  for (const std::string& line : lines_of_kind(report, "lost_messages")) {
    if (member(line, "topic") != R"("orders")") continue;
    for (auto offset = number(line, "first_offset"); offset <= number(line, "last_offset");) {
      reported.insert(2 * offset++ + number(line, "queue"));
    }
  }
  CHECK_MESSAGE(reported == lost, report);
}

void Specimen::check_serves_all_but(const std::set<std::size_t>& lost) {
  node.start();
  send("new in one queue");
  send("new in the other");
  Peer consumer = peer();
  for (const std::int32_t queue : {0, 1}) {
    std::map<std::int64_t, std::pair<std::int64_t, std::string>> expected;
    for (std::size_t i = queue; i < sent.size(); i += 2) {
      CHECK(sent[i].offset == i / 2);
      if (!lost.contains(i)) expected[sent[i].offset] = {sent[i].place, sent[i].body};
    }
    decltype(expected) served;
    for (std::int64_t next = 0; next < consumer.max_offset(queue);) {
      const Pulled pulled = consumer.pull(consumer.from(next, queue));
      for (const auto& record : pulled.records) {
        served[record.queue_offset] = {record.log_offset, std::string(record.body)};
      }
      REQUIRE(pulled.fields.next_begin_offset > next);
      next = pulled.fields.next_begin_offset;
    }
    CHECK(served.size() == expected.size());
    CHECK((served == expected));
  }
  node.stop();
  const Finished verified = run("verify");
  CHECK_MESSAGE(contains(verified.output, "The store is sound."), verified.output);
}

void Specimen::check_repair_loses(const std::set<std::size_t>& lost) {
  const auto before = snapshot();
  const Finished dry_run = run("repair", {"--json"});
  CHECK(dry_run.status == 5);
  CHECK(contains(dry_run.errors, "add --yes"));
  check_reports_losses(dry_run.output, lost);
  CHECK((snapshot() == before));

  const Finished repaired = run("repair", {"--yes"});
  REQUIRE_MESSAGE(repaired.status == 0, repaired.errors);
  check_serves_all_but(lost);
}

Strings lines_of_kind(const std::string& output, const std::string& kind) {
  Strings lines;
  std::istringstream stream(output);
  for (std::string line; std::getline(stream, line);) {
    if (member(line, "kind") == '"' + kind + '"') lines.push_back(line);
  }
  return lines;
}

std::string member(const std::string& line, const std::string& name) {
  const auto object = nlohmann::json::parse(line);
  return object.contains(name) ? object[name].dump() : "";
}

std::int64_t number(const std::string& line, const std::string& name) {
  return std::stoll(member(line, name));
}

}  // namespace ramjet::test
