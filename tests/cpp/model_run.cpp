#include "cpp/model_run.h"

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <set>
#include <sstream>
#include <thread>

#include "core/text.h"
#include "cpp/model.h"
#include "cpp/model_data.h"
#include "support/environment.h"

namespace feedline::test {
namespace {

using Answer = Model::Answer;

constexpr int kStepsOfARun = 120;

/// A batch, or words for what came in its place.
struct Reply {
  std::string words;
  std::optional<Batch> batch = {};
};

Reply reply_to(const std::function<std::optional<Batch>()>& call) {
  try {
    std::optional<Batch> batch = call();
    return {batch ? "a batch" : "nothing", std::move(batch)};
  } catch (const StorageError&) {
    return {"an outage"};
  } catch (const DataError& error) {
    const bool is_limit = std::string(error.what()).find("max_errors") != std::string::npos;
    return {is_limit ? "too many errors" : concat("bad sample ", error.index())};
  } catch (const Error& error) {
    for (const char* word : {"closed", "replaced", "abandoned"}) {
      if (std::string(error.what()).find(word) != std::string::npos) return {word};
    }
    throw;
  }
}

/// Calls what any thread may call, and what changes no result.
void look_on(const std::stop_token& stop, Loader& loader) {
  while (!stop.stop_requested()) {
    loader.stats();
    loader.state_dict();
    loader.errors();
    loader.trim();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

class Run {
 public:
  Run(int seed, const std::vector<DeviceChoice>& devices,
      const std::function<void(const Batch&)>& use)
      : rng_(seed), data_(rng_), devices_(devices), use_(use) {
    note(data_.describe());
  }

  void take_steps() {
    open();
    for (int step = 0; step < kStepsOfARun && !testing::Test::HasFailure(); ++step) {
      take_step();
      check_state();
    }
    while (!held_.empty()) drop();
  }

  std::string steps() const { return steps_; }

 private:
  struct Pass {
    Epoch epoch;
    int number;
  };
  struct Held {
    Batch batch;
    Rows rows;
  };

  /// One loader, with all that goes when it goes.
  struct Subject {
    Subject(const ModelData& data, const LoaderOptions& options)
        : loader(data.make_loader(options)),
          model(data.size(), data.is_shuffled(), options),
          replaces(options.on_error == OnError::kReplace) {}

    Loader loader;
    Model model;
    bool replaces;
    std::vector<Pass> passes;
    std::set<std::int64_t> errors;
    std::jthread onlooker;
  };

  void take_step() {
    using Step = void (Run::*)();
    const std::array<std::pair<int, Step>, 11> steps = {
        {{50, &Run::next},
         {10, &Run::drop},
         {6, &Run::iterate},
         {5, &Run::abandon},
         {6, &Run::peek},
         {6, &Run::set_epoch},
         {6, &Run::save},
         {5, &Run::restore},
         {2, &Run::trim},
         {1, &Run::close},
         {subject_->model.is_closed() ? 30 : 2, &Run::open}}};
    std::vector<Step> lots;
    for (const auto& [weight, step] : steps) lots.insert(lots.end(), weight, step);
    (this->*pick(lots))();
  }

  /// A new loader, with other options, which mostly goes on where the last one stood.
  void open() {
    const bool resumes = subject_ && rng_.chance(0.8);
    if (resumes) save();
    const LoaderOptions options = draw_options();
    subject_.emplace(data_, options);
    note("a new loader, which ", subject_->replaces ? "replaces" : "raises", ", with last_batch ",
         options.last_batch.name(), ":\n", subject_->loader.explain());
    if (rng_.chance(0.3)) subject_->onlooker = std::jthread(look_on, std::ref(subject_->loader));
    if (resumes) restore(saved_.back());
  }

  LoaderOptions draw_options() {
    LoaderOptions options = {.batch_size = rng_.integer(1, 8)};
    options.world_size = rng_.chance(0.5) ? 1 : rng_.integer(2, 4);
    options.rank = rng_.integer(0, *options.world_size - 1);
    const bool may_drop = options.batch_size * *options.world_size <= data_.size();
    options.last_batch = std::array{"short", "pad", "drop"}[rng_.integer(0, may_drop ? 2 : 1)];
    options.device = pick(devices_);
    options.threads = rng_.integer(1, 4);
    if (rng_.chance(0.2)) options.threads.reset();
    if (rng_.chance(0.7)) options.prefetch = rng_.integer(1, 4);
    if (rng_.chance(0.5)) options.on_error = OnError::kReplace;
    if (options.on_error == OnError::kReplace && rng_.chance(0.3)) {
      options.max_errors = rng_.integer(0, 3);
    }
    if (rng_.chance(0.3)) options.cache = rng_.integer(1, 1'000'000);
    if (rng_.chance(0.5)) options.reads_in_flight = rng_.integer(0, 4);
    options.read_ahead = rng_.integer(0, 400'000);
    return options;
  }

  void iterate() {
    if (is_refused([&] { subject_->loader.epoch(); })) return;
    subject_->passes.push_back({subject_->loader.epoch(), subject_->model.add_pass()});
    note("pass ", subject_->passes.back().number, " is made");
  }

  void next() {
    if (subject_->passes.empty()) return iterate();
    Pass& pass = rng_.chance(0.9) ? subject_->passes.back() : pick(subject_->passes);
    note("next of pass ", pass.number);
    const Model::Expectation expected = subject_->model.ask(pass.number);
    const Reply reply = past_outages([&] {
      if (!pass.epoch.wait_for(std::chrono::minutes(1))) throw Error("it hangs");
      return pass.epoch.next();
    });
    std::string words = words_for(expected);
    if (expected.answer == Answer::kBatch) {
      const Indices replaced = replaced_in(expected);
      subject_->errors.insert(replaced.begin(), replaced.end());
      if (!subject_->model.deliver(std::ssize(replaced))) words = "too many errors";
    }
    receive(reply, words, expected);
    if (expected.answer == Answer::kUnpinned) set_epoch();
    if (expected.answer != Answer::kBatch && rng_.chance(0.7)) iterate();
  }

  void peek() {
    note("peek");
    const Model::Expectation expected = subject_->model.peek();
    receive(past_outages([&] { return subject_->loader.peek(); }), words_for(expected), expected);
  }

  void abandon() {
    std::vector<Pass>& passes = subject_->passes;
    if (passes.empty()) return;
    const auto pass = passes.begin() + rng_.integer(0, std::ssize(passes) - 1);
    note("pass ", pass->number, " is dropped");
    subject_->model.abandon(pass->number);
    passes.erase(pass);
  }

  void drop() {
    if (held_.empty()) return;
    note("a held batch is dropped");
    std::swap(pick(held_), held_.back());
    const std::jthread elsewhere([held = std::optional(std::move(held_.back()))]() mutable {
      EXPECT_EQ(rows_of(held->batch), held->rows) << "a held batch has changed";
      held.reset();
    });
    held_.pop_back();
  }

  void set_epoch() {
    // Often the one that it is in, where a restored position must be kept.
    const std::int64_t epoch = rng_.chance(0.4) ? subject_->model.save().epoch : rng_.integer(0, 4);
    note("set_epoch ", epoch);
    if (!is_refused([&] { subject_->loader.set_epoch(epoch); })) subject_->model.set_epoch(epoch);
  }

  void save() { saved_.push_back(subject_->loader.state_dict().to_json()); }

  void restore() {
    if (!saved_.empty()) restore(pick(saved_));
  }

  void restore(const std::string& json) {
    const LoaderState state = LoaderState::from_json(json);
    note("epoch ", state.epoch, " is restored, at ", state.cursor);
    if (is_refused([&] { subject_->loader.load_state_dict(state); })) return;
    subject_->model.restore({state.epoch, state.cursor});
  }

  void trim() {
    note("trim");
    subject_->loader.trim();
  }

  void close() {
    note("close");
    subject_->loader.close();
    subject_->model.close();
  }

  /// An outage must lose nothing, so asking again must come to the same.
  Reply past_outages(const std::function<std::optional<Batch>()>& call) {
    Reply reply = reply_to(call);
    for (int tries = 0; tries < 100 && data_.has_outages() && reply.words == "an outage"; ++tries) {
      reply = reply_to(call);
    }
    return reply;
  }

  /// Runs a call that a closed loader must refuse, and an open one must not.
  bool is_refused(const std::function<void()>& call) {
    const Reply reply = reply_to([&] {
      call();
      return std::nullopt;
    });
    EXPECT_EQ(reply.words, subject_->model.is_closed() ? "closed" : "nothing");
    return subject_->model.is_closed();
  }

  std::string words_for(const Model::Expectation& expected) {
    if (expected.answer == Answer::kEnd) return "nothing";
    if (expected.answer == Answer::kReplaced) return "replaced";
    if (expected.answer == Answer::kClosed) return "closed";
    if (expected.answer == Answer::kUnpinned) return "abandoned";
    const Indices bad = bad_among(expected, expected.rows);
    return bad.empty() || subject_->replaces ? "a batch" : concat("bad sample ", bad.front());
  }

  /// Fillers do not count.
  Indices replaced_in(const Model::Expectation& expected) {
    const std::int64_t real = std::min(expected.rows, data_.size() - expected.first_position);
    return bad_among(expected, subject_->replaces ? real : 0);
  }

  Indices bad_among(const Model::Expectation& expected, std::int64_t rows) {
    Indices bad;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t index =
          data_.plain_row(expected.epoch, expected.first_position + row).index;
      if (data_.is_bad(index)) bad.push_back(index);
    }
    return bad;
  }

  void receive(const Reply& reply, const std::string& words, const Model::Expectation& expected) {
    const bool holds = rng_.chance(0.3);
    note("  gives ", reply.words, reply.batch && holds ? ", which is held" : "");
    ASSERT_EQ(reply.words, words);
    if (!reply.batch) return;
    Rows rows = rows_of(*reply.batch);
    ASSERT_EQ(rows.size(), expected.rows);
    for (std::int64_t row = 0; row < expected.rows; ++row) {
      data_.check(rows[row], expected.epoch, expected.first_position + row);
    }
    if (use_) use_(*reply.batch);
    if (holds) held_.push_back({*reply.batch, std::move(rows)});
  }

  void check_state() {
    const LoaderState state = subject_->loader.state_dict();
    EXPECT_EQ(state.epoch, subject_->model.save().epoch);
    EXPECT_EQ(state.cursor, subject_->model.save().cursor);
    EXPECT_EQ(subject_->loader.next_epoch(), subject_->model.next_epoch());
    std::multiset<std::int64_t> listed;
    for (const DataError& error : subject_->loader.errors()) listed.insert(error.index());
    EXPECT_EQ(listed, std::multiset(subject_->errors.begin(), subject_->errors.end()));
  }

  template <typename Items>
  auto pick(Items& items) -> decltype(items[0]) {
    return items[rng_.integer(0, std::ssize(items) - 1)];
  }

  template <typename... Parts>
  void note(const Parts&... parts) {
    steps_ += concat(parts..., "\n");
  }

  Rng rng_;
  ModelData data_;
  const std::vector<DeviceChoice>& devices_;
  const std::function<void(const Batch&)>& use_;
  std::string steps_;
  std::vector<std::string> saved_;
  std::vector<Held> held_;  // They outlive their loaders.
  std::optional<Subject> subject_;
};

}  // namespace

void run_against_model(int seeds, const std::vector<DeviceChoice>& devices,
                       const std::function<void(const Batch&)>& use) {
  int first = 1;
  int last = seeds;
  if (const char* range = std::getenv("FEEDLINE_MODEL_SEEDS")) {  // NOLINT(concurrency-mt-unsafe)
    char dash = 0;
    ASSERT_TRUE(std::istringstream(range) >> first >> dash >> last && dash == '-' && first <= last)
        << "FEEDLINE_MODEL_SEEDS must be FIRST-LAST, not " << range;
  }
  for (int seed = first; seed <= last; ++seed) {
    const Warnings unheard;
    Run run(seed, devices, use);
    EXPECT_NO_THROW(run.take_steps());
    ASSERT_FALSE(testing::Test::HasFailure())
        << "FEEDLINE_MODEL_SEEDS=" << seed << '-' << seed << " repeats these steps:\n"
        << run.steps();
  }
}

}  // namespace feedline::test
