#include "tests/simulation/file_system.h"

#include <algorithm>
#include <utility>

#include "runtime/assert.h"

namespace ramjet::simulation {
namespace {

bool is_linked(const Node& node, const Node& root) {
  const Node* top = &node;
  while (top->cached.place.directory != nullptr) top = top->cached.place.directory;
  return top == &root;
}

}  // namespace

FileSystem::FileSystem() { nodes_.emplace_back().is_directory = true; }

Node* FileSystem::find(std::string_view path) {
  if (path.empty() || path == ".") return &nodes_.front();
  const auto [directory, name] = place_of(path);
  if (directory == nullptr) return nullptr;
  const auto found = directory->cached.entries.find(name);
  return found != directory->cached.entries.end() ? found->second : nullptr;
}

Node::Place FileSystem::place_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {&nodes_.front(), std::string(path)};
  return {find(path.substr(0, slash)), std::string(path.substr(slash + 1))};
}

std::optional<std::string> FileSystem::read(std::string_view path) {
  const Node* node = find(path);
  if (node == nullptr) return std::nullopt;
  std::string bytes(node->contents.size(), '\0');
  node->contents.read(0, bytes);
  return bytes;
}

std::vector<std::string> FileSystem::files_under(const std::string& directory) {
  std::vector<std::string> paths;
  const Node* top = find(directory);
  if (top == nullptr) return paths;
  for (const auto& [name, node] : top->cached.entries) {
    const std::string path = directory + "/" + name;
    const auto found = node->is_directory ? files_under(path) : std::vector{path};
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

Node& FileSystem::create(Node::Place place, bool is_directory) {
  Node& node = nodes_.emplace_back();
  node.is_directory = is_directory;
  move(node, std::move(place));
  return node;
}

void FileSystem::move(Node& node, Node::Place place) {
  unsynced_.push_back({moment_++, &node, node.cached.place.directory, place});
  link(&Node::cached, node, place);
}

void FileSystem::sync(const Node& directory, Moment begun) {
  std::vector<Move> left;
  for (Move& move : unsynced_) {
    if (move.moment < begun && move.changes(directory)) {
      link(&Node::durable, *move.node, move.to);
      std::erase_if(left, [&](const Move& earlier) { return earlier.node == move.node; });
    } else {
      left.push_back(std::move(move));
    }
  }
  unsynced_ = std::move(left);
}

void FileSystem::cut_power(Luck of_entries, Luck of_contents) {
  for (const Move& move : unsynced_) {
    if (of_entries.keeps()) link(&Node::durable, *move.node, move.to);
  }
  unsynced_.clear();
  for (Node& node : nodes_) {
    RAMJET_ASSERT(node.times_open == 0);
    node.cached = node.durable;
  }
  for (Node& node : nodes_) {
    if (is_linked(node, nodes_.front())) node.contents.cut_power(of_contents);
  }
}

std::uint64_t FileSystem::used_sectors() const {
  std::uint64_t count = 0;
  for (const Node& node : nodes_) {
    if (node.times_open == 0 && !is_linked(node, nodes_.front())) continue;
    count += node.is_directory ? 1 : node.contents.used_sectors();
  }
  return count;
}

void FileSystem::link(Node::Links Node::* view, Node& node, const Node::Place& place) {
  Node::Place& old = (node.*view).place;
  if (old.directory != nullptr) (old.directory->*view).entries.erase(old.name);
  old = place;
  if (place.directory == nullptr) return;
  Node* displaced = std::exchange((place.directory->*view).entries[place.name], &node);
  if (displaced != nullptr) (displaced->*view).place = {};
}

}  // namespace ramjet::simulation
