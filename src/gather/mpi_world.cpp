#include "gather/mpi_world.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <list>

#include "gather/watchdog.hpp"

namespace gpucensus {
namespace {

using namespace std::chrono_literals;

constexpr int census_tag = 0;

// CUDA-aware MPI, UCX, libfabric and hwloc's plugins would load the driver, and hang with it.
void hide_gpus_from_mpi() {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  setenv("OMPI_MCA_accelerator", "null", 1);
  setenv("OMPI_MCA_opal_cuda_support", "0", 1);
  setenv("FI_HMEM", "system", 1);
  setenv("UCX_MODULES", "^cuda", 0);
  setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 0);
  setenv("HWLOC_COMPONENTS", "-cuda,-nvml,-opencl,-gl", 0);
}

}  // namespace

struct Transfer {
  Message message;
  MPI_Request request = MPI_REQUEST_NULL;

  bool test() {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }
};

// Lists, because MPI holds pointers into the messages.
struct MpiWorld::Transfers {
  std::list<Transfer> outgoing;
  std::list<Transfer> incoming;
};

MpiWorld::MpiWorld(const Launcher& launcher, std::chrono::duration<double> limit)
    : transfers_(std::make_unique<Transfers>()) {
  hide_gpus_from_mpi();
  // Rank 0 speaks first, so that the launcher ends the others before they repeat it.
  const Watchdog watchdog(
      launcher.rank == 0 ? limit : limit + 3s,
      fmt::format("gpucensus: MPI did not start within {:g} s: some rank never reached MPI_Init. Raise "
                  "--start-timeout, or "
                  "run 'gpucensus --local --spool DIR' on each node and merge the files.\n",
                  limit.count()),
      2);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  // A send to a rank that is gone is that rank's silence, not our end.
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

MpiWorld::~MpiWorld() = default;

void MpiWorld::send(Message message) {
  Transfer& transfer = transfers_->outgoing.emplace_back(Transfer{std::move(message)});
  const std::string& bytes = transfer.message.bytes;
  MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, transfer.message.peer, census_tag,
            MPI_COMM_WORLD, &transfer.request);
}

std::optional<Message> MpiWorld::receive() {
  transfers_->outgoing.remove_if([](Transfer& transfer) { return transfer.test(); });
  auto& incoming = transfers_->incoming;
  for (;;) {
    int found = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status{};
    MPI_Improbe(MPI_ANY_SOURCE, census_tag, MPI_COMM_WORLD, &found, &handle, &status);
    if (found == 0) break;
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    // Not a blocking receive: the sender can stop in the middle of a long message.
    Transfer& transfer = incoming.emplace_back(
        Transfer{{status.MPI_SOURCE, std::string(static_cast<std::size_t>(bytes), '\0')}});
    MPI_Imrecv(transfer.message.bytes.data(), bytes, MPI_BYTE, &handle, &transfer.request);
  }
  for (auto transfer = incoming.begin(); transfer != incoming.end(); ++transfer) {
    if (!transfer->test()) continue;
    Message message = std::move(transfer->message);
    incoming.erase(transfer);
    return message;
  }
  return std::nullopt;
}

bool MpiWorld::in_transit() const { return !transfers_->outgoing.empty() || !transfers_->incoming.empty(); }

void MpiWorld::finalize(int status) {
  const Watchdog watchdog(rank_ == 0 ? 30s : 35s,
                          "gpucensus: MPI did not shut down; the scan's result stands.\n", status);
  // Long enough for a relay's last replies to leave; a ping to a rank that has gone never does.
  const auto give_up = std::chrono::steady_clock::now() + 2s;
  while (receive() || (in_transit() && std::chrono::steady_clock::now() < give_up)) usleep(200);
  MPI_Finalize();
}

void MpiWorld::abort(int status) {
  const Watchdog watchdog(10s, "", status);
  MPI_Abort(MPI_COMM_WORLD, status);
  _exit(status);
}

}  // namespace gpucensus
