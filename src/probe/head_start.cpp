#include "probe/head_start.hpp"

#include "probe/plan.hpp"

namespace gpucensus {

HeadStart::HeadStart(Workers& workers, int rank, const ProbeOptions& options) {
  std::packaged_task<void()> start_devices([this, &workers, rank, options] {
    while (workers.listing() && !wanted_back_) workers.poll(std::chrono::milliseconds(2));
    if (workers.listing()) return;
    const RankView view = workers.finish_listing(rank);
    workers.start(tasks_of(plan_node({&view, 1}), rank), options);
    while (workers.working() && !wanted_back_) workers.poll(std::chrono::milliseconds(2));
  });
  handed_over_ = start_devices.get_future();
  thread_ = std::thread([task = std::move(start_devices), may_end = may_end_.get_future()]() mutable {
    task();
    may_end.wait();
  });
}

HeadStart::~HeadStart() {
  wanted_back_ = true;
  may_end_.set_value();
  thread_.join();
}

void HeadStart::hand_over() {
  wanted_back_ = true;
  handed_over_.get();
}

}  // namespace gpucensus
