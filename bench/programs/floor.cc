// The least that a broker must do for a send: receive, checksum, append and reply. It has one
// thread, one write for each turn of its loop, and no queues, index, checks or syncs. It knows only
// what `ramjet bench load` sends, in JSON, and only listens on loopback.

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/record.h"
#include "runtime/big_endian.h"
#include "runtime/units.h"

namespace ramjet {
namespace {

template <typename Outcome>
Outcome must(Outcome outcome, const char* what) {
  if (outcome >= 0) return outcome;
  std::perror(what);
  std::exit(EXIT_FAILURE);
}

void append_number(std::string& out, std::size_t number) {
  store_big_endian(&*out.insert(out.end(), 4, '\0'), static_cast<std::uint32_t>(number));
}

std::string_view digits_after(std::string_view header, std::string_view key) {
  header.remove_prefix(std::min(header.size(), header.find(key) + key.size()));
  return header.substr(0, header.find_first_not_of("0123456789"));
}

class Floor {
 public:
  Floor(int port, const char* path)
      : log_(must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644), path)) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int on = 1;
    must(setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    must(bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    must(listen(listener_, SOMAXCONN), "listen");
    watch(listener_);
  }

  void turn() {
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(epoll_, events.data(), events.size(), -1);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      const int socket = event.data.fd;
      socket == listener_ ? watch(must(accept(listener_, nullptr, nullptr), "accept"))
                          : receive(socket);
    }
    append();
    for (auto& [socket, peer] : peers_) {
      if (!peer.replies.empty())
        send(socket, peer.replies.data(), peer.replies.size(), MSG_NOSIGNAL);
      peer.replies.clear();
    }
  }

 private:
  struct Peer {
    std::vector<char> input = std::vector<char>(256_KiB);
    std::size_t input_bytes = 0;
    std::string replies;
  };

  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    must(epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
  }

  void receive(int socket) {
    auto& [input, input_bytes, replies] = peers_[socket];
    const ssize_t count = recv(socket, input.data() + input_bytes, input.size() - input_bytes, 0);
    if (count <= 0) {
      close(socket);
      peers_.erase(socket);
      return;
    }
    std::string_view rest(input.data(), input_bytes + count);
    while (rest.size() >= 8) {
      const std::size_t size = std::size_t{4} + load_big_endian<std::uint32_t>(rest.data());
      if (size > rest.size()) break;
      const std::string_view header = rest.substr(8, load_big_endian<std::uint32_t>(&rest[4]));
      serve(header, rest.substr(0, size).substr(8 + header.size()), replies);
      rest.remove_prefix(size);
    }
    std::memmove(input.data(), rest.data(), input_bytes = rest.size());
  }

  void serve(std::string_view header, std::string_view body, std::string& replies) {
    const std::string_view code = digits_after(header, R"("code":)");
    const bool is_send = code == "310" || code == "320";
    if (is_send) {
      append_number(records_, body.size());
      append_number(records_, protocol::masked_crc(body));
      records_ += body;
    }
    // Having no topics, it takes sends to any: so one that is asked for exists.
    const bool creates_topic = code == "17";
    const std::string_view head = is_send || creates_topic ? R"({"code":0,"flag":1,"opaque":)"
                                                           : R"({"code":3,"flag":1,"opaque":)";
    const std::string_view opaque = digits_after(header, R"("opaque":)");
    append_number(replies, 4 + head.size() + opaque.size() + 1);
    append_number(replies, head.size() + opaque.size() + 1);
    replies.append(head).append(opaque).push_back('}');
  }

  void append() {
    if (log_end_ + records_.size() > allocated_end_) {
      must(fallocate(log_, 0, 0, static_cast<off_t>(allocated_end_ += 1_GiB)), "fallocate");
    }
    for (std::string_view rest = records_; !rest.empty();) {
      rest.remove_prefix(must(write(log_, rest.data(), rest.size()), "write"));
    }
    log_end_ += records_.size();
    records_.clear();
  }

  const int log_;
  const int listener_ = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int epoll_ = must(epoll_create1(0), "epoll_create1");
  std::map<int, Peer> peers_;
  std::string records_;
  std::size_t log_end_ = 0;
  std::size_t allocated_end_ = 0;
};

}  // namespace
}  // namespace ramjet

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: floor PORT NEW_FILE\n");
    return 2;
  }
  ramjet::Floor floor(std::atoi(argv[1]), argv[2]);
  fmt::print("The floor is ready\n");
  std::fflush(stdout);
  for (;;) floor.turn();
}
