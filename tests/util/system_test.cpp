#include "mirror/util/digest.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/jobs.hpp"
#include "mirror/util/process.hpp"
#include "test.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <atomic>
#include <latch>
#include <thread>

namespace mirror::util {

TEST_CASE("an atomic file appears only on commit") {
    const TempFolder folder;
    const auto path = folder.path() / "a";
    write_file(path, "old");
    AtomicFile(path).file().write("abandoned");
    CHECK(read_file(path) == "old");

    AtomicFile file(path);
    file.file().write("new");
    file.commit();
    CHECK(read_file(path) == "new");
    CHECK(entries_of(folder.path()) == std::vector{path});
}

TEST_CASE("a busy thread does not bring back a temporary folder that a signal has removed") {
    const TempFolder parent;
    for (int round = 0; round < 100; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            forget_temporary(parent.path());
            clean_up_when_interrupted();
            const TempFolder folder(parent.path());
            std::latch started(1);
            const std::jthread worker([&] {
                started.count_down();
                for (std::error_code ignored;; fs::remove_all(folder.path() / "a", ignored)) {
                    test::error_of([&] { fs::create_directories(folder.path() / "a"); });
                }
            });
            started.wait();
            std::raise(SIGTERM);
        }
        int status = 0;
        REQUIRE(waitpid(child, &status, 0) == child);
        CHECK(WTERMSIG(status) == SIGTERM);
        REQUIRE(entries_of(parent.path()).empty());
    }
}

TEST_CASE("a shortage is known by its errno, and not by its words") {
    CHECK(is_shortage(Error::from_errno("open a", EMFILE)));
    CHECK(is_shortage(Error::from_errno("open a", ENOMEM).about("b")));
    CHECK_FALSE(is_shortage(Error::from_errno("open a", ENOENT)));
    CHECK_FALSE(is_shortage(Error("git said: Too many open files", {}, Error::Kind::local)));
}

TEST_CASE("a failure of the file system is an Error with its errno") {
    std::optional<Error> error;
    try {
        fs::rename("/no/such/file", "/no/such/place");
    } catch (const Error& caught) {
        error = caught;
    }
    CHECK(error.value().system_code() == ENOENT);
    CHECK(std::string(error->what()) == "cannot rename /no/such/file: No such file or directory");
}

TEST_CASE("one pass gives every digest") {
    const auto file = FileSlice::whole(File::in_memory("(abc)")).part(1, 3);
    CHECK(digest_file(file, {{"md5", ""}, {"sha1", ""}}).whole ==
          Digests{{"md5", "900150983cd24fb0d6963f7d28e17f72"},
                  {"sha1", "a9993e364706816aba3e25717850c26c9cd0d89d"},
                  {"sha256", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}});
}

TEST_CASE("an exclusive lock waits for shared ones") {
    const TempFolder folder;
    const auto path = folder.path() / "lock";
    auto shared = FileLock::try_acquire(path, FileLock::Mode::shared);
    CHECK(FileLock::try_acquire(path, FileLock::Mode::shared));
    CHECK_FALSE(FileLock::try_acquire(path, FileLock::Mode::exclusive));
    shared.reset();
    CHECK(FileLock::try_acquire(path, FileLock::Mode::exclusive));
}

TEST_CASE("a program gets its input, and its status and both outputs come back") {
    const std::string input(1'000'000, 'x');
    const auto outcome =
        run({{"sh", "-c", "cat; echo oh >&2; exit 3"}, Environment::current()}, {.input = input});
    CHECK(outcome.status == 3);
    CHECK((outcome.output == input));
    CHECK(outcome.errors == "oh\n");
    CHECK(run({{"sh", "-c", "kill -9 $$"}, Environment::current()}).status == 137);
    CHECK_THROWS_AS(run({{"no-such-program"}, Environment::current()}), StartError);
}

TEST_CASE("a program inherits no stray descriptor") {
    const auto stray = File::open("/dev/null");
    fcntl(stray.descriptor(), F_SETFD, 0);
    const auto path = "/proc/self/fd/" + std::to_string(stray.descriptor());
    CHECK(run({{"test", "-e", path}, Environment::current()}).status == 1);
}

TEST_CASE("jobs run at once, up to the limit") {
    Jobs jobs(3);
    std::latch three_running(3);
    std::atomic<int> running = 0;
    std::atomic<bool> exceeded = false;
    std::atomic<int> started = 0;
    const auto lane = [&] {
        jobs.for_each(20, [&](std::size_t) {
            if (++running > 3) {
                exceeded = true;
            }
            if (++started <= 3) {
                three_running.arrive_and_wait();
            }
            --running;
        });
    };
    jobs.side_by_side({lane, lane});
    CHECK(started == 40);
    CHECK_FALSE(exceeded);
}

TEST_CASE("the first failure stops the other jobs, and is the one reported") {
    Jobs jobs(2);
    std::latch both(2);
    const auto job = [&](std::size_t index) {
        both.arrive_and_wait();
        if (index == 1) {
            throw Error("the cause");
        }
        run({{"sleep", "1000"}, Environment::current()}, {.stop = jobs.stop_token()});
    };
    CHECK(test::error_of([&] { jobs.for_each(2, job); }) == "the cause");
}

} // namespace mirror::util
