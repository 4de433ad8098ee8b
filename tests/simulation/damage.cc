#include "tests/simulation/damage.h"

namespace ramjet::simulation {
namespace {

void spoil(World& world, const std::string& path) {
  Random& random = world.random();
  Node* node = world.disk.files().find(path);
  if (node == nullptr) return;
  Contents& contents = node->contents;
  if (contents.size() == 0 || random.one_in(3)) {
    world.simulator.trace("DAMAGE: {} goes", path);
    return world.disk.files().remove(*node);
  }
  const std::uint64_t at = random.between(std::uint64_t{0}, contents.size() - 1);
  if (random.one_in(2)) {
    world.simulator.trace("DAMAGE: {} is cut at {}", path, at);
    return contents.resize(at);
  }
  world.simulator.trace("DAMAGE: a bit flips in byte {} of {}", at, path);
  char byte = 0;
  contents.read(at, {&byte, 1});
  byte = static_cast<char>(byte ^ 1 << random.between(0, 7));
  contents.write(at, {&byte, 1});
}

}  // namespace

bool do_damage(World& world) {
  Random& random = world.random();
  const store::Layout layout = world.layout();
  const auto paths = world.disk.files().files_under(layout.queues_directory());
  if (world.damages_queues && !paths.empty() && random.one_in(2)) {
    world.count("damaged queues");
    const std::string& topic = random.element_of(world.queues).topic;
    const std::string& file = random.element_of(paths);
    spoil(world, random.one_of({file, file, file, file, layout.topic_directory(topic),
                                layout.queues_directory()}));
  }
  const bool loses_checkpoint = world.loses_checkpoints && random.one_in(3);
  if (loses_checkpoint) {
    world.count("damaged checkpoints");
    spoil(world, layout.checkpoint_file());
  }
  // The damage is there to stay.
  world.disk.files().cut_power({random, 100}, {random, 100});
  return loses_checkpoint;
}

}  // namespace ramjet::simulation
