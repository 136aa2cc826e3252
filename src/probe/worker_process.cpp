#include "probe/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

namespace gpucensus {
namespace {

// Returns an errno value.
int spawn_worker(pid_t& pid, int socket, const Environment& environment) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) entries.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> entry_pointers(entries.size() + 1);
  for (std::size_t index = 0; index < entries.size(); ++index) entry_pointers[index] = entries[index].data();
  std::array<std::string, 3> words{"gpucensus", std::string(worker_argument), std::to_string(getpid())};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, worker_descriptor);
  // A worker that cannot be killed must not hold the launcher's pipes open.
  for (int stream = 0; stream < worker_descriptor; ++stream)
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, arguments.data(), entry_pointers.data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != text.npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

WorkerProcess::WorkerProcess(const Environment& environment) {
  std::array<int, 2> ends{-1, -1};
  int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  channel_ = std::make_unique<Channel>(ends[0]);
  const Channel far_end(ends[1]);
  if (error == 0) error = spawn_worker(pid_, far_end.descriptor(), environment);
  if (error == 0) return;
  pid_ = -1;
  failure_ = {Cause::crashed, fmt::format("A worker could not start: {}", std::strerror(error))};
}

void WorkerProcess::order(const Order& order) {
  if (failure_) return;
  latest_ = {"starting"};
  working_ = true;
  channel_->send(wire::encode(order));
}

void WorkerProcess::poll() {
  while (working_) {
    const auto message = channel_->receive(false);
    if (!message) break;
    latest_ = wire::decode<Checkpoint>(*message);
    working_ = !latest_.stage.empty();
  }
  if (!working_ || !channel_->closed()) return;
  working_ = false;
  failure_ = {Cause::crashed, fmt::format("The worker crashed while {}", latest_.stage)};
}

void WorkerProcess::kill() {
  if (working_) failure_ = {Cause::hung, fmt::format("The driver hung while {}", latest_.stage)};
  working_ = false;
  if (pid_ > 0 && !killed_) ::kill(pid_, SIGKILL);
  killed_ = true;
}

bool WorkerProcess::reap() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = -1;
  return pid_ < 0;
}

}  // namespace gpucensus
