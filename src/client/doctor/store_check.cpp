#include "machine.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/folder.hpp"
#include "shell.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::doctor {
namespace {

Cure another_store(const std::string& advice) {
    return {advice, {"export MIRROR_STORE=FOLDER"}};
}

Finding look_into_store(const util::Path& root, const Cure& repair) {
    auto paths = store::writable_parts(root);
    paths.insert(paths.begin(), nearest_existing(root) / ".");
    for (const auto& path : paths) {
        if (access(path.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
            const int code = errno;
            const auto message = fmt::format("cannot use {}: {}", path.lexically_normal().string(),
                                             std::generic_category().message(code));
            return {"store", Verdict::failed, message,
                    another_store(code == EACCES ? "Run as its owner, or use a store of your own:"
                                                 : "Use another folder:")};
        }
    }
    if (!store::is_store(root)) {
        return {"store", Verdict::ok, fmt::format("there is none yet, and {} can hold one", root.string())};
    }
    std::string warning;
    store::Store store(root, [&](const util::Error& error) { warning = error.what(); });
    store.index.require_readable_if_small();
    if (const auto damage = store::authority_damage(store.layout)) {
        return {"store", Verdict::failed, fmt::format("{} is damaged: {}", damage->url, damage->problem),
                repair};
    }
    if (!warning.empty()) {
        return {"store", Verdict::warning, warning, repair};
    }
    auto slots = store.index.slots();
    std::erase_if(slots, store::is_unpacked);
    return {"store", Verdict::ok,
            fmt::format("{} opens, and has {}", root.string(), util::count_of(slots.size(), "snapshot"))};
}

} // namespace

util::Path store_root_of(const Subject& subject) {
    return fs::absolute(subject.store.empty() ? store::default_root(subject.environment) : subject.store);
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
