#include "collect/scan/network_phase.hpp"

#include <fmt/ranges.h>
#include <set>
#include "base/text.hpp"

namespace gpucensus::collect {
namespace {

class NetworkTest {
 public:
  explicit NetworkTest(NodeScan& node)
      : node_(node),
        nics_(node.report.tables.at(TableKind::nics)),
        ports_(choose_ports(nics_, node.settings.network_interfaces, troubles_)),
        workers_(ports_.size()) {}

  void run() {
    call_ = {cell_of(node_.report.node, node::name).to_string(), ports_};
    for (const NetworkPort& port : ports_) call_.guids.push_back(guid_of(port));
    call_.addresses.resize(ports_.size());
    // The first opening also loads the library.
    play({}, node_.settings.timeout / 4);
    for (NetworkOrders orders; !(orders = node_.rank.call_referee(call_)).is_over;) {
      call_.ports.clear();
      play(orders, 1.5 * node_.rank.due().network_round);
    }
    finish();
  }

 private:
  std::string guid_of(const NetworkPort& port) const {
    for (const Record& row : nics_.rows) {
      if (cell_of(row, nic::name).text() == port.device && cell_of(row, nic::port).integer() == port.number)
        return cell_of(row, nic::port_guid).to_string();
    }
    return "";
  }

  // Ports without a worker get one, and are ready for the round after.
  void play(const NetworkOrders& orders, double seconds) {
    std::map<std::size_t, const Appointment*> at_work;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      if (!workers_[port] && hangs_[port] < 2) at_work[port] = nullptr;
    }
    for (const Appointment& appointment : orders.appointments) at_work[appointment.port] = &appointment;
    for (const auto& [port, appointment] : at_work) {
      const Meeting meeting =
          appointment ? Meeting{ports_.at(port), appointment->partner_address, appointment->goes_first,
                                appointment->secret, node_.rank.due().network_round}
                      : Meeting{ports_[port]};
      const Order order{Job::meet, wire::encode(meeting)};
      workers_[port] ? workers_[port]->order(order) : void(workers_[port] = &node_.workers.hire(order));
    }
    const double start = node_.rank.now();
    node_.rank.wait_until([&] { return node_.rank.interrupted() ? start : start + seconds; },
                          [&] {
                            return std::ranges::none_of(
                                at_work, [&](const auto& entry) { return workers_[entry.first]->working(); });
                          });
    call_.bandwidths.assign(ports_.size(), -1);
    call_.errors.assign(ports_.size(), 0);
    for (const auto& [port, appointment] : at_work) take_result(orders.round, port, appointment);
  }

  void take_result(int round, std::size_t port, const Appointment* appointment) {
    if (workers_[port]->working()) workers_[port]->kill(node_.rank.reason_to_give_up());
    auto [outcome, failure] = workers_[port]->result<MeetingResult>();
    call_.addresses[port] = failure ? "" : outcome.address;
    if (failure) {
      workers_[port] = nullptr;
      ++hangs_[port];
    }
    last_trouble_[port] = failure ? failure.message : outcome.trouble;
    // Trouble of our own says nothing of the port.
    if (!appointment || (failure.cause == Cause::our_own && outcome.sent.empty())) return;
    const NetworkPort& own = ports_[port];
    const auto known = [](const auto& value, bool is_known) {
      return is_known ? Cell(value) : Cell(Gap::unsupported);
    };
    Record& row = rows_.emplace_back(std::move(outcome.sent));
    row.insert({{transfer::port, own.name()},
                {transfer::round, round},
                {transfer::to, appointment->partner_node},
                {transfer::to_port, appointment->partner_port},
                {transfer::bandwidth, Gap::timeout},
                {transfer::detail, failure.message},
                {transfer::quiet, round >= full_rounds},
                {transfer::provider, own.provider},
                {transfer::rate, known(own.rate, own.rate > 0)},
                {transfer::leaf, known(appointment->leaf, !appointment->leaf.empty())},
                {transfer::leaf_port, known(appointment->leaf_port, !appointment->leaf.empty())}});
    call_.bandwidths[port] = row[transfer::bandwidth].number().value_or(0);
    call_.errors[port] = cell_of(row, transfer::errors).integer().value_or(0);
    tested_.insert(port);
  }

  void finish() {
    std::map<std::string, std::vector<std::string>> untested;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      if (tested_.contains(port)) continue;
      const std::string& trouble = last_trouble_[port];
      untested[trouble.empty() ? "no other node has a port of its name and rate" : trouble].push_back(
          ports_[port].name());
    }
    for (const auto& [trouble, names] : untested)
      troubles_.push_back(fmt::format("{}: {}", fmt::join(names, ", "), sentence(trouble)));
    node_.report.node[node::network_test_detail] = fmt::to_string(fmt::join(troubles_, " "));
    node_.report.tables[TableKind::transfers].rows = std::move(rows_);
  }

  NodeScan& node_;
  const NodeRows& nics_;
  std::vector<std::string> troubles_;
  const std::vector<NetworkPort> ports_;
  // By port.
  std::vector<WorkerProcess*> workers_;
  std::map<std::size_t, int> hangs_;
  std::map<std::size_t, std::string> last_trouble_;
  std::set<std::size_t> tested_;
  NetworkCall call_;
  std::vector<Record> rows_;
};

}  // namespace

void test_network(NodeScan& node) {
  if (node.settings.probe.measure_network && node.neighbours.leads() && !node.rank.interrupted())
    NetworkTest(node).run();
}

}  // namespace gpucensus::collect
