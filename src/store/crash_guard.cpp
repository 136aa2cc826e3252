#include "store/crash_guard.hpp"

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include "model/text.hpp"

namespace gpucensus::h5 {
namespace {

// Enough to inflate a chunk of the largest size allowed.
constexpr int cpu_seconds_per_step = 10;

// Made beforehand, since a signal handler cannot format. Empty while no guard lives.
std::string last_words;

void set_cpu_timer(int seconds) {
  const itimerval timer{{}, {seconds, 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void refuse_file(int /*signal*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, last_words.data(), last_words.size());
  _exit(2);
}

}  // namespace

CrashGuard::CrashGuard(const std::string& file) {
  last_words = fmt::format(
      "gpucensus: {}: damaged or unreadable HDF5 (reading it crashed or hung); leave this file out\n",
      printable(file));
  struct sigaction action {};
  action.sa_handler = refuse_file;
  for (std::size_t index = 0; index < signals.size(); ++index)
    sigaction(signals[index], &action, &earlier_[index]);
  note_progress();
}

CrashGuard::~CrashGuard() {
  set_cpu_timer(0);
  for (std::size_t index = 0; index < signals.size(); ++index)
    sigaction(signals[index], &earlier_[index], nullptr);
  last_words.clear();
}

void CrashGuard::note_progress() {
  if (!last_words.empty()) set_cpu_timer(cpu_seconds_per_step);
}

}  // namespace gpucensus::h5
