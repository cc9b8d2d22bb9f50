#include "mirror/ecosystems/table.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems {
namespace {

struct SampleTree {
    using Texts = std::map<std::string, std::string>;

    explicit SampleTree(Texts given) : texts(std::move(given)) {
        for (const auto& file : texts) {
            paths.insert(file.first);
        }
    }
    SourceFiles files() const {
        return {paths, [this](const std::string& path) { return texts.at(path); }};
    }

    Texts texts;
    std::set<std::string> paths;
};

/// A pack that reaches nothing, and keeps its failures.
struct OfflinePack : PackContext {
    explicit OfflinePack(util::Progress& display) : PackContext(display, 1, {}) {}

    Page read_page(const util::Url&, const std::string&, model::Access) override {
        throw util::Error("offline");
    }
    Page ask(const Question&, model::Access) override { throw util::Error("offline"); }
    util::FileSlice fetch(const PinnedFile&) override { throw util::Error("offline"); }
    std::optional<std::map<std::string, std::string>> add_repository(const model::GitEntry&,
                                                                     const util::Strings&) override {
        return std::nullopt;
    }
    util::Url rewritten(const util::Url& url, model::Access) const override { return url; }
    util::Environment environment(model::Access) override { return {}; }
    void allow_site(const util::Url&) override {}
    void diagnose(const util::Url&, model::Access) override {}
    const util::Path& scratch() const override { return folder.path(); }
    void fail(const model::Entry& entry, const std::string& what, const util::Error& error) override {
        failures += fmt::format("{}: {}: {}\n", entry.where, what, error.what());
    }

    util::TempFolder folder;
    std::string failures;
};

struct ScannedLockFixture {
    std::vector<PinnedFile> resolve_lock(const std::string& path, SampleTree::Texts texts,
                                         model::Access access = model::Access::scanned) {
        model::PackageEntry entry;
        entry.access = access;
        entry.spec = scanned_lock_spec(SampleTree(std::move(texts)).files(), path, pack.scratch());
        pack.failures.clear();
        return resolve({entry}, pack);
    }

    test::SilentProgress progress;
    OfflinePack pack{progress};
};

constexpr const char* k_plain_project =
    "[project]\nname = 'lib'\n[build-system]\nrequires = []\nbuild-backend = 'own'\n";

std::string pylock_with(const std::string& source) {
    return fmt::format("lock-version = '1.0'\n[[packages]]\nname = 'lib'\n{}\n", source);
}

} // namespace

TEST_CASE("a folder's locks are those directly in it that pin versions") {
    const SampleTree tree({{"uv.lock", ""},
                           {"pyproject.toml", ""},
                           {"requirements.txt", ""},
                           {"go.sum", ""},
                           {"yarn.lock", ""},
                           {"a/Cargo.lock", ""},
                           {"a/b/pixi.lock", ""},
                           {"ab/requirements.txt", "numpy"},
                           {"ab/environment.yml", ""},
                           {"c/spec.txt", "@EXPLICIT\n"}});
    const auto files = tree.files();
    CHECK(locks_among(files, "") == util::Strings{"go.sum", "uv.lock"});
    CHECK(locks_among(files, "a") == util::Strings{"a/Cargo.lock"});
    CHECK(locks_among(files, "ab").empty());
    CHECK(locks_among(files, "c") == util::Strings{"c/spec.txt"});
    CHECK(scope_of_lock(files, "uv.lock") == LockScope::python_project);
    CHECK(scope_of_lock(files, "a/b/pixi.lock") == LockScope::environment);
    CHECK(scope_of_lock(files, "go.sum") == LockScope::other);
    CHECK(scope_of_lock(files, "requirements.txt") == LockScope::other);
}

TEST_CASE_METHOD(ScannedLockFixture, "a scanned lock's downloads have its access and its place in the tree") {
    using model::Access;
    for (const auto access : {Access::user, Access::scanned, Access::anonymous}) {
        const auto files = resolve_lock(
            "env/spec.txt", {{"env/spec.txt", "@EXPLICIT\nhttps://h/c/noarch/a-1-0.conda\n"}}, access);
        REQUIRE(files.size() == 1);
        CHECK(files[0].where == "env/spec.txt:2");
        CHECK(files[0].access == std::max(access, Access::scanned));
    }
}

TEST_CASE_METHOD(ScannedLockFixture, "a scanned lock reads no variable") {
    CHECK(resolve_lock("spec.txt", {{"spec.txt", "@EXPLICIT\nhttps://h/${PATH}/noarch/a-1-0.conda\n"}})
              .empty());
    CHECK(util::contains(pack.failures, "spec.txt:2: a scanned lock may not read the variable PATH"));
}

TEST_CASE_METHOD(ScannedLockFixture, "a scanned lock reads the projects of its tree") {
    const auto lock = pylock_with("directory = {path = '../lib'}");
    resolve_lock("app/pylock.toml", {{"app/pylock.toml", lock}, {"lib/pyproject.toml", k_plain_project}});
    CHECK(pack.failures.empty());
    resolve_lock("app/pylock.toml", {{"app/pylock.toml", lock}, {"lib/pyproject.toml", "["}});
    CHECK(util::contains(pack.failures, " lib/pyproject.toml"));
    CHECK_FALSE(util::contains(pack.failures, pack.scratch().string()));
    resolve_lock("app/uv.lock", {{"app/uv.lock", "version = 1"}, {"app/pyproject.toml", "["}});
    CHECK(util::contains(pack.failures, " app/pyproject.toml"));
    CHECK_FALSE(util::contains(pack.failures, pack.scratch().string()));
}

TEST_CASE_METHOD(ScannedLockFixture, "a scanned lock reads nothing outside its tree") {
    util::write_file(pack.scratch() / "pyproject.toml", k_plain_project);
    const auto outside = pack.scratch().string();
    for (const auto& source : util::Strings{
             "directory = {path = '..'}", fmt::format("directory = {{path = '{}'}}", outside),
             "directory = {path = '.', subdirectory = '..'}",
             fmt::format("archive = {{url = 'file://{}'}}", outside), "archive = {url = 'file:%2E%2E'}"}) {
        CAPTURE(source);
        resolve_lock("pylock.toml", {{"pylock.toml", pylock_with(source)}});
        CHECK(util::contains(pack.failures, "it lies outside the scanned tree"));
    }
    resolve_lock("requirements.txt", {{"requirements.txt", "-r ../pyproject.toml"}});
    CHECK(util::contains(pack.failures, "not a kind of lock file"));
}

TEST_CASE_METHOD(ScannedLockFixture, "copying a scanned lock writes nothing outside the copy") {
    resolve_lock("pylock.toml",
                 {{"pylock.toml", pylock_with("directory = {path = '..'}")}, {"../setup.py", ""}});
    CHECK_FALSE(fs::exists(pack.scratch() / "setup.py"));
    CHECK(test::error_of([&] {
              resolve_lock("../go.sum", {{"../go.sum", ""}});
          }) == "../go.sum lies outside the scanned tree");
}

} // namespace mirror::ecosystems
