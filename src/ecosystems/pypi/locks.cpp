#include "locks.hpp"

#include "mirror/ecosystems/pypi/project.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems::pypi {

util::Strings pythons_of(const LockFile& lock, PackContext& context) {
    const auto file = lock.folder() / ".python-version";
    if (!lock.python.empty() || !fs::is_regular_file(file)) {
        return lock.python;
    }
    const auto text = read_project_file(file);
    for (const auto& line : parse_requirements_file(text)) { // Such as "3.12", or "cpython@3.12.1".
        const auto start = std::min(line.value.find_first_of("0123456789"), line.value.size());
        if (const auto version = minor_version_of(line.value.substr(start)); !version.empty()) {
            if (context.target.python.empty() || util::has(context.target.python, version)) {
                return {version};
            }
            context.progress.warn(
                fmt::format("{} names Python {}, which the target lacks, so the target's are packed for",
                            lock.copy.shown(file), version));
            break;
        }
    }
    return {};
}

bool lock_may_read(const util::Path& path, const util::Path& lock, std::string_view text) {
    const auto name = path.filename().string();
    const auto folder = path.parent_path();
    if (name == ".python-version") {
        return folder == lock.parent_path();
    }
    // A lock names the folders and archives that it installs from, so their last parts are in its text.
    if (util::has(Project::file_names(), name)) {
        return lock.string().starts_with((folder / "").string()) ||
               util::contains(text, folder.filename().string());
    }
    const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
    return std::ranges::any_of(std::array{".whl", ".tar.gz", ".zip"}, ends_name) &&
           util::contains(text, name);
}

Targets targets_with(Targets targets, std::string_view marker, const std::string& where) {
    try {
        std::erase_if(targets, [&](const Target& target) { return !may_apply(marker, target); });
    } catch (const util::Error& error) {
        throw error.about(where);
    }
    return targets;
}

std::string git_location(std::string_view url, const std::string& commit, const std::string& subdirectory) {
    const auto bare = url.substr(0, url.find_first_of("?#"));
    const auto scp = util::cut(bare, ":");
    return fmt::format("git+{}@{}{}",
                       util::contains(bare, "://") ? std::string(bare)
                                                   : fmt::format("ssh://{}/{}", scp.before, scp.after),
                       util::percent_encode(commit),
                       subdirectory.empty() ? "" : "#subdirectory=" + util::percent_encode(subdirectory));
}

std::string archive_location(const std::string& url, const util::Digests& pins,
                             const std::string& subdirectory) {
    util::Strings fragment(subdirectory.empty() ? 0 : 1,
                           "subdirectory=" + util::percent_encode(subdirectory));
    for (const auto& [algorithm, digest] : pins) {
        fragment.push_back(fmt::format("{}={}", algorithm, digest));
    }
    return fmt::format("{}{}{}", util::cut(url, "#").before, fragment.empty() ? "" : "#",
                       util::join(fragment, "&"));
}

} // namespace mirror::ecosystems::pypi
