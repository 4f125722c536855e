#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

namespace feedline::test {

/// Whether `call` throws an `Exception` whose message has `words` in it.
template <typename Exception>
testing::AssertionResult throws(const std::function<void()>& call, std::string_view words) {
  try {
    call();
  } catch (const Exception& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message lacks \"" << words << "\": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace feedline::test

#define EXPECT_REFUSED(Exception, words, ...) \
  EXPECT_TRUE(feedline::test::throws<Exception>([&] { static_cast<void>(__VA_ARGS__); }, words))
