#include "analyse/history/earlier.hpp"

#include <fstream>
#include <set>
#include <sstream>
#include "analyse/audit/past/past.hpp"
#include "analyse/history/cache.hpp"
#include "census/store/bad_file.hpp"
#include "census/store/read.hpp"
#include "census/wire/wire.hpp"
#include "fleet/fabric/fabric.hpp"
#include "fleet/fabric/join.hpp"
#include "fleet/series/scan_times.hpp"

namespace gpucensus::inline analyse::history {
namespace {

namespace fs = std::filesystem;

// Fewer are audited again more quickly than a cache is kept.
constexpr std::size_t fewest_to_cache = 4;

// What is known of a file before it is audited.
struct Listed {
  std::string path, version, digest;
  // Of its nodes' reports. One clock that is wrong does not move the median.
  std::string first, median, last;
  bool is_merged = false;

  static auto fields(auto& self) {
    return std::tie(self.path, self.version, self.digest, self.first, self.median, self.last, self.is_merged);
  }
};

Listed list_file(const fs::path& path, const Census& census) {
  Listed listed{fs::absolute(path), version_of(path)};
  if (fs::is_regular_file(path)) {
    std::ostringstream whole;
    whole << std::ifstream(path, std::ios::binary).rdbuf();
    listed.digest = digest_of(whole.view());
  }
  std::vector<std::string_view> times;
  for (const std::size_t node : census.nodes.all_rows()) times.push_back(census[node::scan_time].text(node));
  std::ranges::sort(times);
  // Two dumps of one second are in the order of their import.
  const std::string fabric = Fabric::is_in(census) ? fmt::format("{} {}", time_of_fabric(census),
                                                                 cell_of(census.attributes, "created").text())
                                                   : "";
  if (times.empty()) times.emplace_back(fabric);
  listed.first = times.front();
  listed.median = times[times.size() / 2];
  listed.last = std::max<std::string_view>(times.back(), fabric);
  listed.is_merged = cell_of(census.attributes, "launcher").text() == "merge";
  return listed;
}

// Goes through the earlier censuses, oldest first, from the last one whose past is in the cache.
class Replay {
 public:
  Replay(const fs::path& file, const Census& census, const audit::Options& options,
         std::span<const std::string> inputs, const Complaint& complain)
      : census_(census),
        own_(list_file(file, census)),
        named_(inputs.begin(), inputs.end()),
        complain_(complain),
        options_{.spec = options.spec, .for_delivery = options.for_delivery} {
    const std::vector<fs::path> paths = census_files(inputs);
    if (paths.size() >= fewest_to_cache)
      cache_ = Cache(fs::absolute(paths.back()).lexically_normal().parent_path().string());
    const std::vector<Listed> files = list_files(paths);

    // An entry's name stands for the spec and for every file up to one.
    std::vector<std::string> entries{
        digest_of(fmt::format("{}{}", options.for_delivery, options.spec ? options.spec->text : ""))};
    for (auto one = files.begin(); one != files.end() && one->last < own_.first; ++one)
      entries.push_back(digest_of(entries.back() + one->digest));
    std::size_t done = entries.size() - 1;
    for (; done > 0; --done) {
      const auto bytes = cache_.read(entries[done]);
      if (!bytes) continue;
      *past = wire::decode<audit::Past>(*bytes);
      break;
    }
    const std::size_t whole = entries.size() - 1;
    if (learn(std::span(files).subspan(done, whole - done))) {
      if (done < whole) cache_.write(entries.back(), wire::encode(*past));
      if (whole == files.size() && !own_.digest.empty())
        next_entry_ = digest_of(entries.back() + own_.digest);
    }
    learn(std::span(files).subspan(whole));
  }

  // The next run will find this census among the earlier ones.
  void keep(const audit::Result& result) {
    if (next_entry_.empty()) return;
    past->learn(census_, result);
    cache_.write(next_entry_, wire::encode(*past));
  }

  const std::shared_ptr<audit::Past> past = std::make_shared<audit::Past>();

 private:
  std::optional<Census> read_next(CensusReader& reader, const fs::path& path) const {
    try {
      return reader.next().census;
    } catch (const BadFile& error) {
      if (std::ranges::any_of(
              named_, [&](const fs::path& named) { return fs::absolute(named) == fs::absolute(path); }))
        throw;
      complain_(fmt::format("skipped {}", error.what()));
      return std::nullopt;
    }
  }

  // Those that have older reports, each once.
  std::vector<Listed> list_files(const std::vector<fs::path>& paths) const {
    std::map<std::string, Listed> known;
    if (const auto bytes = cache_.read("files")) known = wire::decode<decltype(known)>(*bytes);
    std::map<std::string, Listed> listed;
    std::vector<fs::path> unknown;
    for (const fs::path& path : paths) {
      const auto found = known.find(fs::absolute(path));
      if (found != known.end() && found->second.version == version_of(path)) {
        listed.insert(*found);
      } else {
        unknown.push_back(path);
      }
    }
    CensusReader reader(unknown, [](TableKind, const ColumnInfo& column) {
      return column.is(node::scan_time) || column.is(fabric_switch::read_time);
    });
    for (const fs::path& path : unknown) {
      if (const auto census = read_next(reader, path)) listed[fs::absolute(path)] = list_file(path, *census);
    }
    cache_.write("files", wire::encode(listed));

    std::vector<Listed> files;
    std::set<std::string> digests{own_.digest};
    for (auto& [path, file] : listed) {
      if (file.first < own_.last && digests.insert(file.digest).second) files.push_back(std::move(file));
    }
    for (const fs::path& path : files.empty() ? named_ : std::vector<fs::path>()) {
      const auto found = listed.find(fs::absolute(path));
      if (found != listed.end() && found->second.digest != own_.digest)
        complain_(fmt::format("{} is not older than the census, so the audit leaves it out", path.string()));
    }
    std::ranges::sort(files, {},
                      [](const Listed& file) { return std::tie(file.median, file.last, file.digest); });
    return files;
  }

  // A merge repeats the report of a node that was not scanned again. That was told of when it was new.
  std::vector<bool> older_reports(const Census& earlier, const Listed& file) const {
    if (file.last < own_.first) return {};
    const Rows now = pair_nodes(census_, earlier);
    std::vector<bool> are_older;
    for (const std::size_t node : earlier.nodes.all_rows()) {
      const std::string_view time = earlier[node::scan_time].text(node);
      const std::string_view limit = now[node] == none ? own_.last : census_[node::scan_time].text(now[node]);
      are_older.push_back(time < limit || (time == limit && file.is_merged && file.last < own_.last));
    }
    return are_older;
  }

  // Returns whether all could be read.
  bool learn(std::span<const Listed> files) {
    std::vector<fs::path> paths;
    for (const Listed& file : files) paths.emplace_back(file.path);
    CensusReader reader(paths, only_columns(audit::columns(options_)));
    options_.past = past.get();
    bool is_whole = true;
    for (const Listed& file : files) {
      const std::optional<Census> earlier = read_next(reader, file.path);
      is_whole = is_whole && earlier;
      if (!earlier) continue;
      options_.reports = older_reports(*earlier, file);
      past->learn(*earlier, audit::run(*earlier, options_));
    }
    return is_whole;
  }

  const Census& census_;
  const Listed own_;
  const std::vector<fs::path> named_;
  const Complaint& complain_;
  // Slurm's state and the nodes to report on belong to today.
  audit::Options options_;
  Cache cache_;
  std::string next_entry_;
};

}  // namespace

audit::Result audit_with_past(const fs::path& file, const Census& census, const audit::Options& options,
                              std::span<const std::string> inputs, const Complaint& complain) {
  Replay replay(file, census, options, inputs, complain);
  audit::Options with_past = options;
  with_past.past = replay.past.get();
  audit::Result result = audit::run(census, with_past);
  if (options.nodes.empty() && !options.slurm && !options.slurm_site && !options.coming_up)
    replay.keep(result);
  return result;
}

std::shared_ptr<const audit::Past> past_of(const fs::path& file, const Census& census,
                                           const audit::Options& options, std::span<const std::string> inputs,
                                           const Complaint& complain) {
  return Replay(file, census, options, inputs, complain).past;
}

}  // namespace gpucensus::analyse::history
