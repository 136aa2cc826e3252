#include "driver/measure/link_turn.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <string_view>
#include <thread>

namespace gpucensus {
namespace {

// A turn takes 30 to 100 ms, so this covers a queue of dozens.
constexpr std::chrono::seconds longest_wait_for_name(3);
constexpr std::chrono::milliseconds pause_between_tries(1);

// Only one socket can have a name, and an abstract name vanishes with its socket. Nobody listens on it.
bool take_name(int socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                             name.copy(address.sun_path + 1, sizeof address.sun_path - 1));
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_name;
  while (bind(socket, reinterpret_cast<const sockaddr*>(&address), length) != 0) {
    if (errno != EADDRINUSE || std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause_between_tries);
  }
  return true;
}

}  // namespace

LinkTurn::LinkTurn() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  alone_ = take_name(socket_, "gpucensus-host-link");
  // All who waited for a hung GPU give up together. They still take turns among themselves.
  if (!alone_) take_name(socket_, "gpucensus-host-link-2");
}

LinkTurn::~LinkTurn() {
  if (socket_ >= 0) close(socket_);
}

}  // namespace gpucensus
