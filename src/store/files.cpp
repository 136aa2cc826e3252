#include "store/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <utility>

#include "model/error.hpp"

namespace gpucensus {
namespace {

namespace fs = std::filesystem;

// A hidden file beside the target, removed unless it is committed.
class TemporaryFile {
 public:
  TemporaryFile(fs::path shown, Overwrite overwrite) : shown_(std::move(shown)), overwrite_(overwrite) {
    std::error_code error;
    // A symbolic link stays; the file that it names is replaced.
    target_ = fs::weakly_canonical(fs::absolute(shown_, error), error);
    if (error) throw Error("cannot write {}: {}", shown_.string(), error.message());
    check_target();
    path_ = target_.parent_path() / fmt::format(".gpucensus-{:08x}.tmp", std::random_device()());
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    require(descriptor_ >= 0);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (descriptor_ >= 0) close(descriptor_);
    unlink(path_.c_str());
  }

  void commit(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      require(written > 0 || errno == EINTR);
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    struct stat earlier {};
    if (stat(target_.c_str(), &earlier) == 0) fchmod(descriptor_, earlier.st_mode & 0777U);
    require(fsync(descriptor_) == 0);
    require(close(std::exchange(descriptor_, -1)) == 0);
    check_target();
    require(rename(path_.c_str(), target_.c_str()) == 0);
    // Makes the rename durable. Not every file system can sync a folder, and the file is whole either way.
    const int folder = open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) throw Error("cannot write {}: {}", shown_.string(), std::strerror(errno));
  }

  void check_target() const {
    std::error_code ignored;
    const fs::file_status status = fs::status(target_, ignored);
    if (!target_.has_filename() || fs::is_directory(status))
      throw Error("cannot write {}: it names a folder", shown_.string());
    if (!fs::exists(status)) return;
    if (!fs::is_regular_file(status))
      throw Error("cannot write {}: it is not a regular file", shown_.string());
    if (overwrite_ == Overwrite::no) throw Error("{} exists; give --force to replace it", shown_.string());
  }

  fs::path shown_;
  Overwrite overwrite_;
  fs::path target_;
  fs::path path_;
  int descriptor_ = -1;
};

}  // namespace

void check_writable(const fs::path& path, Overwrite overwrite) { const TemporaryFile trial(path, overwrite); }

void write_file(const fs::path& path, std::string_view bytes, Overwrite overwrite) {
  TemporaryFile(path, overwrite).commit(bytes);
}

std::string read_text_file(const fs::path& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 65536> block{};
  while (text.size() <= limit && (file.read(block.data(), block.size()) || file.gcount() > 0)) {
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > limit) throw Error("{}: larger than the limit of {} bytes", path.string(), limit);
  if (!file.eof()) throw Error("{}: {}", path.string(), std::strerror(errno));
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

}  // namespace gpucensus
