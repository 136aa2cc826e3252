#include "analyse/audit/words.hpp"

#include <gtest/gtest.h>

namespace gpucensus::inline analyse::audit {
namespace {

TEST(SplitAdvice, TakesTheLastSentenceOfSeveral) {
  EXPECT_EQ(split_advice("It is lost. It left the bus. Reboot.").account, "It is lost. It left the bus.");
  EXPECT_EQ(split_advice("It is lost. It left the bus. Reboot.").advice, "Reboot.");
  for (const std::string_view whole : {"Version 580.1 hung.", "It failed. The other GPUs were not read.",
                                       "It failed (Error. See the log).", R"(It said "No. Never".)"}) {
    EXPECT_EQ(split_advice(whole).account, whole);
    EXPECT_EQ(split_advice(whole).advice, "");
  }
}

}  // namespace
}  // namespace gpucensus::analyse::audit
