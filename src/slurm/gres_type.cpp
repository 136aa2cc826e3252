#include "slurm/gres_type.hpp"

#include <algorithm>
#include <cctype>

#include "model/error.hpp"
#include "model/text.hpp"

namespace gpucensus {
namespace {

bool is_word_character(char character) { return std::isalnum(static_cast<unsigned char>(character)) != 0; }

// Other characters mean something in Gres=, in Features= or in a job's --constraint.
bool is_type_character(char character) {
  return is_word_character(character) || std::string_view("_-.+").find(character) != std::string_view::npos;
}

// What Slurm's AutoDetect makes of a name.
std::string detected_type(std::string_view name) {
  std::string type(name);
  for (char& character : type)
    character =
        character == ' ' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return type;
}

// Cutting, unlike replacing, leaves a substring of the detected type, which is what Slurm compares.
std::string usable_start(std::string type) {
  type.erase(std::find_if_not(type.begin(), type.end(), is_type_character), type.end());
  type.erase(type.find_last_not_of('_') + 1);
  return type;
}

// Whole words only: "a10" must not rename an A100, nor "h200" a GH200.
bool holds_words(std::string_view text, std::string_view words) {
  for (std::size_t at = text.find(words); at != text.npos; at = text.find(words, at + 1)) {
    const std::size_t end = at + words.size();
    if ((at == 0 || !is_word_character(text[at - 1])) &&
        (end == text.size() || !is_word_character(text[end])))
      return true;
  }
  return false;
}

}  // namespace

GresTypes::GresTypes(const std::vector<std::string>& site_names) {
  for (const std::string& list : site_names) {
    for (const std::string_view rule : split(list, ',')) {
      const std::size_t equals = rule.find('=');
      const SiteName added{detected_type(trim(rule.substr(0, equals))),
                           std::string(trim(equals == rule.npos ? rule : rule.substr(equals + 1)))};
      if (added.match.empty() || added.name.empty() ||
          !std::all_of(added.name.begin(), added.name.end(), is_type_character)) {
        throw Error("--gres-type: '{}' is not NAME or MATCH=NAME, with only letters, digits and _-.+ in NAME",
                    shorten(rule, 60));
      }
      const auto same = std::find_if(site_names_.begin(), site_names_.end(),
                                     [&](const SiteName& earlier) { return earlier.match == added.match; });
      if (same == site_names_.end()) {
        site_names_.push_back(added);
      } else if (same->name != added.name) {
        throw Error("--gres-type: {} is named both {} and {}", added.match, same->name, added.name);
      }
    }
  }
  std::stable_sort(site_names_.begin(), site_names_.end(), [](const auto& left, const auto& right) {
    return left.match.size() > right.match.size();
  });
}

const std::string& GresTypes::type_of(std::string_view gpu_name, std::string_view mig_profile) {
  const auto [entry, added] = chosen_.try_emplace({std::string(gpu_name), std::string(mig_profile)});
  if (added) entry->second = choose_type(gpu_name, mig_profile);
  return entry->second;
}

std::string GresTypes::choose_type(std::string_view gpu_name, std::string_view mig_profile) {
  const std::string gpu = detected_type(gpu_name);
  const std::string profile = usable_start(detected_type(mig_profile));
  if (usable_start(gpu).empty() || profile.empty() != mig_profile.empty()) return {};
  // Slurm names an instance by its GPU, up to the first dash, and its profile.
  std::string type =
      profile.empty() ? usable_start(gpu) : usable_start(gpu.substr(0, gpu.find('-'))) + '_' + profile;

  const auto first_match = [&](auto matches) -> const std::string* {
    const auto found = std::find_if(site_names_.begin(), site_names_.end(), matches);
    if (found == site_names_.end()) return nullptr;
    found->used = true;
    return &found->name;
  };
  const auto names_instance = [&](const SiteName& site) {
    return !profile.empty() && site.match.ends_with(profile) && holds_words(type, site.match);
  };
  if (const auto* name = first_match(names_instance)) return *name;
  // A slice must never pass for the whole GPU, so it keeps its profile.
  if (const auto* name = first_match([&](const SiteName& site) { return holds_words(gpu, site.match); }))
    return profile.empty() ? *name : *name + '_' + profile;
  return type;
}

std::vector<std::string> GresTypes::unused() const {
  std::vector<std::string> matches;
  for (const SiteName& site : site_names_) {
    if (!site.used) matches.push_back(site.match);
  }
  return matches;
}

}  // namespace gpucensus
