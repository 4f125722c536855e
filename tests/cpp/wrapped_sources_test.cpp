// Sources that are made of other sources: users' own, and the built-in combinations.
#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "cpp/batches.h"
#include "cpp/web_server.h"
#include "support/files.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

/// 24 windows of 4 tokens, which count up from 0, on a server.
class RemoteTokens : public testing::Test {
 protected:
  Tokens serve() {
    std::string bytes(96, '\0');
    std::iota(bytes.begin(), bytes.end(), 0);
    folder.write("tokens.bin", bytes);
    return {server.address() + "tokens.bin", 4, {.dtype = "uint8", .cache_limit = 0}};
  }

  TempDir folder;
  WebServer server{folder.path()};
};

TEST_F(RemoteTokens, AreThoseOfTheFileAndResumeItsState) {
  const Tokens remote = serve();
  const Batch batch = Loader(remote, {}, {.batch_size = 24}).peek().value();
  EXPECT_EQ(values_of<std::int64_t>(batch["tokens"]), counting(0, 96));
  EXPECT_EQ(remote.fingerprint(),
            Tokens(folder.path() / "tokens.bin", 4, {.dtype = "uint8"}).fingerprint());
}

TEST(WrappedSource, ThatCatchesEverythingGetsNoSubstitutesForSlowReads) {
  const TempDir folder;
  const WebServer server(folder.path());
  folder.write("a.pgm", "P5 1 1 255 x");
  folder.write("list.csv", "a.pgm,1\na.pgm,2\na.pgm,3\n");
  const ImageList list(server.address() + "list.csv", {.cache_limit = 0});
  const FunctionSource forgiving(3, list.schema(), [&](std::int64_t index, Sample& sample) {
    try {
      list.read(index, sample);
    } catch (...) {
      sample["image"].set_bytes("P5 1 1 255 y");
      sample["label"].set(std::int64_t{-1});
    }
  });
  const Batch batch = Loader(forgiving, {}, {.batch_size = 3}).peek().value();
  EXPECT_EQ(values_of<std::int64_t>(batch["label"]), counting(1, 4));
}

/// Waits as for a server that never answers.
class Silent final : public NonBlockingSource {
 public:
  explicit Silent(Counter& waiting) : waiting_(&waiting) {}

  std::int64_t size() const override { return 1; }
  Schema schema() const override { return {Field::label("label")}; }
  ReadStatus try_read(std::int64_t /*index*/, Sample& /*sample*/,
                      const ReadContext& context) const override {
    if (!context.may_wait()) return ReadStatus::kWouldWait;
    context.warn("the server is silent");
    for (waiting_->add();; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      context.check_cancelled();
    }
  }

 private:
  Counter* waiting_;
};

TEST(WrappedSource, IsCancelledByTheCloseAndItsWarningsArrive) {
  for (const bool passes_its_sample_on : {true, false}) {
    std::vector<std::string> seen;
    const WarningHandler previous =
        set_warning_handler([&](const std::string& text) { seen.push_back(text); });
    Counter waiting;
    const Silent inner(waiting);
    const Schema schema = inner.schema();
    const FunctionSource wrapper(1, schema, [&](std::int64_t index, Sample& sample) {
      Sample given = passes_its_sample_on ? sample.part(0, schema) : Sample(schema);
      inner.read(index, given);
    });
    Loader loader(wrapper, {}, {.batch_size = 1});
    EXPECT_TRUE(waiting.reaches(1));
    EXPECT_THAT(seen, testing::IsEmpty());
    loader.close();
    EXPECT_THAT(seen, testing::ElementsAre("the server is silent"));
    set_warning_handler(previous);
  }
}

TEST(WrappedSource, ThatWouldWaitThoughItMayIsAnErrorAndNoHang) {
  struct Stubborn final : FunctionSource {
    Stubborn() : FunctionSource(numbers(1)) {}
    ReadStatus try_read(std::int64_t, Sample&, const ReadContext&) const override {
      return ReadStatus::kWouldWait;
    }
  };
  for (const int reads_in_flight : {0, 4}) {
    Loader loader(Stubborn(), {}, {.batch_size = 1, .reads_in_flight = reads_in_flight});
    EXPECT_REFUSED(DataError, "though its context may wait", loader.peek());
  }
}

thread_local bool has_gil = false;

/// Stands for a Python source. Each field is the index plus the field's first letter.
class Lettered final : public NonBlockingSource {
 public:
  Lettered(const std::string& letters, std::int64_t size, bool takes_gil)
      : size_(size), takes_gil_(takes_gil) {
    for (const char letter : letters) schema_.push_back(Field::label(std::string(1, letter)));
  }

  std::int64_t size() const override { return size_; }
  Schema schema() const override { return schema_; }
  SourceTraits traits() const override {
    if (!takes_gil_) return {.is_slow = true};
    return {.with_gil = [](const std::function<void()>& reads) {
      has_gil = true;
      reads();
      has_gil = false;
    }};
  }
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override {
    EXPECT_EQ(context.holds_gil(), has_gil);
    EXPECT_TRUE(takes_gil_ || !has_gil);
    if (sample[0].form() != Value::Form::kUnset) return ReadStatus::kDone;
    if (!context.may_wait() && !has_gil) return ReadStatus::kWouldWait;
    for (const Field& field : schema_) sample[field.name].set(index + field.name[0]);
    return ReadStatus::kDone;
  }

 private:
  Schema schema_;
  std::int64_t size_;
  bool takes_gil_;
};

TEST(CombinedSource, ReadsUnderTheGilOnlyThePartsThatTakeIt) {
  // The second half has its fields in another order, and is read in two tries.
  const Concat chain(
      {Lettered("abc", 20, false), Zip({Lettered("b", 20, true), Lettered("ca", 20, false)})});
  const Zip whole({Subset(chain, counting(0, 40)), Lettered("d", 40, true)});
  EXPECT_TRUE(whole.traits().is_slow && whole.traits().takes_gil());
  Loader loader(whole, {}, {.batch_size = 8});
  for (const Batch& batch : loader.epoch()) {
    for (int row = 0; row < batch.size(); ++row) {
      for (const char* name : {"a", "b", "c", "d"}) {
        const std::int64_t index = batch.indices()[row] % (name[0] == 'd' ? 40 : 20);
        ASSERT_EQ(batch[name].data<std::int64_t>()[row], index + name[0]) << name;
      }
    }
  }
  EXPECT_EQ(loader.stats().samples, 40);
}

TEST(CombinedSource, RefusesAPartWithAnOrderOfItsOwn) {
  struct Ordered final : FunctionSource {
    Ordered() : FunctionSource(numbers(4)) {}
    std::shared_ptr<const IndexSampler> sampler(bool /*shuffle*/) const override {
      // It is never followed, so any address will do.
      return {std::shared_ptr<void>(), reinterpret_cast<const IndexSampler*>(this)};
    }
  };
  EXPECT_REFUSED(ConfigError, "Apply Subset to the sources inside", Subset(Ordered(), {0}));
  EXPECT_REFUSED(ConfigError, "Apply Concat to", Concat({numbers(4), Ordered()}));
  EXPECT_REFUSED(ConfigError, "Apply Zip to", Zip({Ordered()}));
}

}  // namespace
}  // namespace feedline::test
