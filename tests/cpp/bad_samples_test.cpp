// Replacement and weights through the C++ interface. The Python tests have the details.
#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

#include "cpp/batches.h"

namespace feedline::test {
namespace {

FunctionSource without_multiples_of_seven(std::int64_t size) {
  return numbers(size, [](std::int64_t index) {
    if (index % 7 == 0) throw std::out_of_range("unlucky");
  });
}

class BadSamples : public testing::Test {
 protected:
  void SetUp() override {
    previous_ = set_warning_handler(
        [this](const std::string& /*message*/) { warners.push_back(std::this_thread::get_id()); });
  }
  void TearDown() override { set_warning_handler(previous_); }

  std::vector<std::thread::id> warners;

 private:
  WarningHandler previous_;
};

TEST_F(BadSamples, AreReplacedAlikeOnAnyThreadsAndWarnedOfOnce) {
  Loader one(without_multiples_of_seven(50), {},
             {.batch_size = 50, .threads = 1, .on_error = "replace"});
  const Rows rows = rows_of(one);
  for (const Row& row : rows) EXPECT_NE(row.index % 7, 0);
  EXPECT_EQ(indices_of(rows).size(), 42);
  EXPECT_NE(rows_of(one), rows);
  EXPECT_EQ(warners, std::vector(8, std::this_thread::get_id()));
  ASSERT_EQ(one.errors().size(), 8);
  EXPECT_STREQ(one.errors()[1].what(), "row-7 (sample 7): unlucky");

  Loader many(without_multiples_of_seven(50), {},
              {.batch_size = 3, .threads = 8, .on_error = "replace"});
  EXPECT_EQ(rows_of(many), rows);
}

TEST_F(BadSamples, PastTheLimitTakeTheirBatchesPlace) {
  Loader loader(without_multiples_of_seven(12), {},
                {.batch_size = 4, .on_error = "replace", .max_errors = 1});
  Epoch epoch = loader.epoch();
  EXPECT_TRUE(epoch.next());
  EXPECT_THROW(epoch.next(), DataError);
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(8, 12));
}

TEST_F(BadSamples, OfWeightZeroAreNeverRead) {
  Loader loader(without_multiples_of_seven(3), {}, {.batch_size = 2, .weights = {0, 0, 0.5}});
  EXPECT_EQ(indices_of(rows_of(loader)), Indices(3, 2));
}

}  // namespace
}  // namespace feedline::test
