#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <thread>

namespace gpucensus::inline base {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t index = 0; index < texts.size(); ++index) pointers[index] = texts[index].data();
  return pointers;
}

}  // namespace

void raise_soft_limit(int resource) {
  if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != text.npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

int Process::spawn(const char* program, std::vector<std::string> arguments,
                   const std::map<int, int>& descriptors, const Environment& environment) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) entries.emplace_back(name).append("=").append(value);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : descriptors) posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  // A child that cannot be killed must not hold a launcher's pipes open.
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (!descriptors.contains(stream))
      posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  const int error = posix_spawnp(&id_, program, &actions, nullptr, pointers_to(arguments).data(),
                                 pointers_to(entries).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) id_ = -1;
  return error;
}

int Process::fork(const std::function<void()>& work) {
  // Where a caller ignores it, waitpid could not tell a crash from a kill.
  std::signal(SIGCHLD, SIG_DFL);
  id_ = ::fork();
  if (id_ != 0) return id_ < 0 ? errno : 0;
  work();
  // Not exit: the parent's buffered output is here too.
  _exit(0);
}

bool Process::has_ended() {
  if (id_ > 0 && waitpid(id_, &status_, WNOHANG) != 0) id_ = -1;
  return id_ < 0;
}

bool Process::wait_for(std::chrono::milliseconds patience, const std::function<bool()>& give_up) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (std::chrono::microseconds pause(100); !has_ended();
       pause = std::min(2 * pause, decltype(pause)(5000))) {
    if (std::chrono::steady_clock::now() > deadline || (give_up && give_up())) {
      kill();
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void Process::kill() {
  if (!has_ended()) ::kill(id_, SIGKILL);
}

}  // namespace gpucensus::inline base
