#include "tests/power_cut/ext4_image.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "runtime/descriptor.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

/// EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH, which Debian 12's headers lack.
constexpr unsigned long shut_down = _IOR('X', 125, std::uint32_t);
constexpr std::uint32_t without_flushing = 2;

/// The file behind the loop device that holds an open directory; empty for any other device.
std::string image_behind(const Descriptor& directory) {
  struct stat status{};
  REQUIRE(fstat(directory.number(), &status) == 0);
  std::ifstream name(fmt::format("/sys/dev/block/{}:{}/loop/backing_file", major(status.st_dev),
                                 minor(status.st_dev)));
  std::string path;
  std::getline(name, path);
  return path;
}

}  // namespace

Ext4Image::~Ext4Image() { umount2(mount_point_.c_str(), MNT_DETACH); }

Result<void> Ext4Image::create() {
  if (unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return fail_with_errno(errno, "cannot have mounts of its own");
  }
  std::filesystem::create_directory(mount_point_);
  REQUIRE(std::system(fmt::format("mkfs.ext4 -q '{}' 2G > /dev/null", image_).c_str()) == 0);
  if (!mount()) return fail(std::errc::no_such_device, "cannot mount an image on a loop device");
  return {};
}

void Ext4Image::cut_power() const {
  const Descriptor root(open(mount_point_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // The call stops whichever file system holds the directory, so it had better be this one.
  if (image_behind(root) != std::filesystem::canonical(image_)) {
    FAIL(mount_point_, " is not the test's own file system");
    return;
  }
  REQUIRE(ioctl(root.number(), shut_down, &without_flushing) == 0);
  REQUIRE_FALSE(std::ofstream(mount_point_ + "/after the cut").is_open());
}

void Ext4Image::remount() const {
  // The kernel lets go of a dead process's ring, and so of its files, in the background.
  REQUIRE(eventually([&] { return umount(mount_point_.c_str()) == 0; }));
  REQUIRE(mount());
}

bool Ext4Image::mount() const {
  return std::system(fmt::format("mount -o loop '{}' '{}'", image_, mount_point_).c_str()) == 0;
}

}  // namespace ramjet::test
