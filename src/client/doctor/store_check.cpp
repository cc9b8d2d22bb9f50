#include "machine.hpp"
#include "mirror/net/tls/soundness.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/folder.hpp"
#include "shell.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::doctor {
namespace {

/// As for `serve`: reading every page of a larger one takes too long.
constexpr std::uint64_t k_largest_index_read = 64ULL << 20U;

Cure another_store(const std::string& advice) {
    return {advice, {"export MIRROR_STORE=FOLDER"}};
}

/// False for a folder that opening would turn into a store.
bool is_used(const util::Path& root) {
    const auto has_entries = [&](const char* name) { return !util::entries_of(root / name).empty(); };
    return (fs::exists(root / "index.db") && !fs::is_empty(root / "index.db")) ||
           has_entries("blobs/sha256") || has_entries("git") || has_entries("tmp") ||
           (has_entries("snapshots") && fs::exists(root / "content.lock"));
}

Finding look_into_store(const util::Path& root, const Cure& repair) {
    for (const auto& path : {nearest_existing(root) / ".", root / "index.db", root / "blobs/sha256",
                             root / "git", root / "tmp"}) {
        if (access(path.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
            const int code = errno;
            const auto message = fmt::format("cannot use {}: {}", path.lexically_normal().string(),
                                             std::generic_category().message(code));
            return {"store", Verdict::failed, message,
                    another_store(code == EACCES ? "Run as its owner, or use a store of your own:"
                                                 : "Use another folder:")};
        }
    }
    if (!is_used(root)) {
        return {"store", Verdict::ok, fmt::format("there is none yet, and {} can hold one", root.string())};
    }
    store::Store store(root);
    if (fs::file_size(store.layout.index()) <= k_largest_index_read) {
        store.index.require_readable();
    }
    if (const auto folder = store.layout.authority(); fs::exists(folder)) {
        if (const auto damage = tls::authority_damage(folder / "ca.pem", folder / "ca.key")) {
            return {"store", Verdict::failed, fmt::format("{} is damaged: {}", folder.string(), *damage),
                    repair};
        }
    }
    auto slots = store.index.slots();
    std::erase_if(slots, store::is_unpacked);
    return {"store", Verdict::ok,
            fmt::format("{} opens, and has {}", root.string(), util::count_of(slots.size(), "snapshot"))};
}

} // namespace

util::Path store_root_of(const Subject& subject) {
    return fs::absolute(subject.store.empty() ? store::Layout::default_root(subject.environment)
                                              : subject.store);
}

util::Path nearest_existing(const util::Path& path) {
    auto found = path;
    for (std::error_code unreachable; !fs::exists(found, unreachable) && found.has_relative_path();) {
        found = found.parent_path();
    }
    return found;
}

Finding check_store(const Subject& subject, bool is_client) {
    Finding finding;
    Cure repair;
    try {
        const auto root = store_root_of(subject);
        repair = {"Repair it:",
                  {fmt::format("{} check --repair --store {}", own_name(subject.environment),
                               util::shell_quote(root.string()))}};
        finding = look_into_store(root, repair);
    } catch (const store::DamagedDatabase& error) {
        finding = {"store", Verdict::failed, error.what(), repair};
    } catch (const util::Error& error) {
        finding = {"store", Verdict::failed, error.what(),
                   another_store(error.remedy() + " To use another store:")};
    }
    if (is_client && subject.store.empty() && finding.verdict == Verdict::failed) {
        finding.verdict = Verdict::warning;
    }
    return finding;
}

} // namespace mirror::doctor
