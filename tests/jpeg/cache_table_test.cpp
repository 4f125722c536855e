#include "io/cache_table.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "feedline/error.h"
#include "feedline/random.h"
#include "io/cache_folder.h"
#include "support/files.h"

namespace feedline::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kRoomy = 1'000'000'000;

ContentKey key_of(int entry) {
  return {derive_key(entry, 0), derive_key(entry, 1)};
}

std::vector<std::uint8_t> bytes_of(int entry) {
  Rng rng(derive_key(entry, 2));
  std::vector<std::uint8_t> bytes(rng.integer(1, 300));
  for (std::uint8_t& byte : bytes) byte = rng.bits();
  return bytes;
}

/// Both return how many of the entries from `first` on are there. Wrong bytes fail the test.
int insert_all(CacheTable& table, int count, int first = 0) {
  int saved = 0;
  for (int entry = first; entry < first + count; ++entry)
    saved += table.insert(key_of(entry), bytes_of(entry)) ? 1 : 0;
  return saved;
}

int count_found(CacheTable& table, int count, int first = 0) {
  int found = 0;
  for (int entry = first; entry < first + count; ++entry) {
    std::vector<std::uint8_t> bytes(bytes_of(entry).size());
    if (!table.find(key_of(entry), bytes)) continue;
    EXPECT_EQ(bytes, bytes_of(entry));
    ++found;
  }
  return found;
}

class Shard : public testing::Test {
 protected:
  TempDir folder_;
  fs::path path_ = folder_.path() / "new" / "table";
};

TEST_F(Shard, KeepsEntriesForOtherReadersAtASmallCost) {
  CacheTable early(path_, kRoomy);
  EXPECT_EQ(count_found(early, 10), 0);
  EXPECT_FALSE(fs::exists(path_.parent_path()));

  CacheTable writer(path_, kRoomy);
  std::size_t payload = 0;
  for (int entry = 0; entry < 5000; ++entry) {
    ASSERT_EQ(insert_all(writer, 1, entry), 1);
    payload += bytes_of(entry).size();
    ASSERT_LE(fs::file_size(path_), 600 + payload + (entry + 1) * IndexStore::kOverheadBytes);
  }
  const auto size = fs::file_size(path_);
  EXPECT_EQ(insert_all(early, 5000), 5000);
  EXPECT_EQ(fs::file_size(path_), size);
  EXPECT_EQ(count_found(early, 6000), 5000);
  EXPECT_EQ(early.entries(), 5000);
}

TEST_F(Shard, TellsKeysWithOneTagAndOtherLengthsApart) {
  CacheTable table(path_, kRoomy);
  ASSERT_TRUE(table.insert({1, 7}, std::array<std::uint8_t, 2>{1, 1}));
  ASSERT_TRUE(table.insert({2, 7}, std::array<std::uint8_t, 2>{2, 2}));
  std::array<std::uint8_t, 2> bytes = {};
  EXPECT_TRUE(table.find({2, 7}, bytes) && bytes[0] == 2);
  EXPECT_TRUE(table.find({1, 7}, bytes) && bytes[0] == 1);
  EXPECT_FALSE(table.find({3, 7}, bytes));
  EXPECT_FALSE(table.find({1, 7}, std::span(bytes).first(1)));
}

TEST_F(Shard, WhenFullKeepsWhatItHasUntilThatIsOld) {
  constexpr std::uint64_t kLimit = 20'000;
  CacheTable table(path_, kLimit);
  const int saved = insert_all(table, 1000);
  EXPECT_THAT(saved, testing::AllOf(testing::Gt(80), testing::Lt(200)));
  EXPECT_EQ(count_found(table, 1000), saved);
  EXPECT_LE(fs::file_size(path_), kLimit);

  CacheTable modest(path_, kLimit / 2, std::chrono::seconds(0));
  EXPECT_EQ(insert_all(modest, 50, 1000), 0);
  EXPECT_EQ(count_found(modest, 1000), saved);

  CacheTable later(path_, kLimit, std::chrono::seconds(0));
  EXPECT_EQ(insert_all(later, 50, 1000), 50);
  EXPECT_EQ(count_found(later, 1000), 0);
  EXPECT_LE(fs::file_size(path_), kLimit);
}

TEST_F(Shard, AnyDamageIsAMissAndHeals) {
  {
    CacheTable table(path_, kRoomy);
    insert_all(table, 100);
  }
  const std::string sound = read_file(path_);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Rng rng(seed);
    std::string file = sound;
    const std::size_t at = rng.integer(0, rng.chance(0.2) ? 60 : std::ssize(file) - 1);
    const std::size_t end = std::min<std::size_t>(file.size(), at + (1U << rng.integer(0, 15)));
    for (std::size_t byte = at; byte < end; ++byte)
      file[byte] = static_cast<char>(seed % 3 == 0 ? 0 : rng.bits());
    if (seed % 4 == 0) file.resize(at);
    folder_.write("new/table", file);

    CacheTable table(path_, kRoomy);
    count_found(table, 100);
    for (int epoch = 0; epoch < 6; ++epoch) insert_all(table, 100);
    EXPECT_GE(count_found(table, 100), 95) << "seed " << seed;
  }
}

TEST_F(Shard, SomethingElseInItsPlaceIsLeftAlone) {
  const fs::path precious = folder_.write("precious", "keep me");
  fs::create_symlink(precious, folder_.path() / "link");
  fs::create_directory(folder_.path() / "folder");
  ASSERT_EQ(mkfifo((folder_.path() / "fifo").c_str(), 0600), 0);
  for (const char* name : {"link", "folder", "fifo", "precious/below"}) {
    CacheTable table(folder_.path() / name, kRoomy);
    EXPECT_EQ(insert_all(table, 3), 0) << name;
    EXPECT_EQ(count_found(table, 3), 0) << name;
  }
  EXPECT_EQ(read_file(precious), "keep me");
}

TEST_F(Shard, AStuckWriterBlocksNobody) {
  CacheTable table(path_, kRoomy);
  insert_all(table, 5);
  const int stuck = open(path_.c_str(), O_RDWR);
  ASSERT_EQ(flock(stuck, LOCK_EX), 0);
  EXPECT_EQ(insert_all(table, 5, 5), 0);
  EXPECT_EQ(count_found(table, 10), 5);
  close(stuck);
  EXPECT_EQ(insert_all(table, 5, 5), 5);
}

TEST_F(Shard, WritersAtOnceLoseNothingThatTheyReportedSaved) {
  std::atomic<int> saved = 0;
  CacheTable shared(path_, kRoomy);
  {
    std::array<std::jthread, 4> writers;
    for (int writer = 0; writer < 4; ++writer) {
      writers.at(writer) = std::jthread([&, writer] {
        CacheTable own(path_, kRoomy);  // Locks as another process would.
        CacheTable& table = writer % 2 == 0 ? own : shared;
        saved += insert_all(table, 1000, writer * 1000);
        count_found(table, 4000);
      });
    }
  }
  EXPECT_GE(saved, 1000);
  EXPECT_EQ(count_found(shared, 4000), saved);
}

/// The status of a child that runs `work`, which returns whether all went well.
template <typename Work>
int status_of_child(Work work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(Shard, SurvivesAWriterKilledAtAnyMoment) {
  for (int turn = 0; turn < 20; ++turn) {
    const int status = status_of_child([&] {
      CacheTable table(path_, kRoomy);
      insert_all(table, 10, turn * 10);
      ualarm(200 + 137 * turn, 0);
      return insert_all(table, 1'000'000, 1000) < 0;
    });
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
  }
  CacheTable table(path_, kRoomy);
  EXPECT_EQ(count_found(table, 200), 200);
  count_found(table, 10'000, 1000);
}

TEST_F(Shard, FailingWritesCostOnlyTheNewEntries) {
  EXPECT_EQ(status_of_child([&] {
              CacheTable before_the_limit(path_, kRoomy);
              const rlimit limit = {10'000, 10'000};
              setrlimit(RLIMIT_FSIZE, &limit);
              CacheTable aware(path_, kRoomy);
              const int saved = insert_all(aware, 500);  // No SIGXFSZ.
              std::signal(SIGXFSZ, SIG_IGN);             // Writes now fail, as on a full disk.
              return saved > 20 && insert_all(before_the_limit, 500, 500) < 20 &&
                     count_found(aware, 500) == saved;
            }),
            0);
}

TEST_F(Shard, AReadOnlyOneStillServes) {
  {
    CacheTable table(path_, kRoomy);
    insert_all(table, 10);
  }
  ASSERT_EQ(chmod(folder_.path().c_str(), 0755), 0);
  ASSERT_EQ(chmod(path_.parent_path().c_str(), 0755), 0);
  ASSERT_EQ(chmod(path_.c_str(), 0444), 0);
  constexpr int kCannotDropRoot = 77;
  const int status = status_of_child([&] {
    if (geteuid() == 0 && setuid(65534) != 0) _exit(kCannotDropRoot);
    CacheTable table(path_, kRoomy);
    return insert_all(table, 10, 10) == 0 && count_found(table, 20) == 10;
  });
  if (WEXITSTATUS(status) == kCannotDropRoot) GTEST_SKIP() << "root can write to any file";
  EXPECT_EQ(status, 0);
}

TEST(CacheFolder, ReadsSizes) {
  EXPECT_EQ(parse_size("limit", "8GB"), 8'000'000'000);
  EXPECT_EQ(parse_size("limit", "1.5 KiB"), 1536);
  EXPECT_EQ(parse_size("limit", "20m"), 20'000'000);
  EXPECT_EQ(parse_size("limit", "0"), 0);
  for (const char* wrong : {"", "GB", "-1", "8 gigs", "1e3", "inf", "nan", "9999999TB", "1,5GB"}) {
    EXPECT_THROW(parse_size("limit", wrong), ConfigError) << wrong;
  }
}

}  // namespace
}  // namespace feedline::test
