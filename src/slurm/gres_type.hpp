#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpucensus {

// Gives GPUs and MIG instances their Slurm `Type`.
class GresTypes {
 public:
  // A site's own names, each "NAME" or "MATCH=NAME", with commas between. Throws Error for a bad one.
  explicit GresTypes(const std::vector<std::string>& site_names = {});

  // Empty if Slurm could not parse any part of the name. `mig_profile` is empty for a whole GPU.
  const std::string& type_of(std::string_view gpu_name, std::string_view mig_profile = {});

  // The site's names that no call of type_of has used.
  std::vector<std::string> unused() const;

 private:
  struct SiteName {
    std::string match;
    std::string name;
    bool used = false;
  };

  std::string choose_type(std::string_view gpu_name, std::string_view mig_profile);

  // The longest match first.
  std::vector<SiteName> site_names_;
  std::map<std::pair<std::string, std::string>, std::string> chosen_;
};

}  // namespace gpucensus
