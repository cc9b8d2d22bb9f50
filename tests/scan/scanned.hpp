#pragma once

#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/scan/build.hpp"
#include "test.hpp"

namespace mirror::test {

using Files = std::map<std::string, std::string>;

/// In sources, MD5_n, SHA1_n and SHA256_n stand for digests made of the digit n.
inline std::string with_digests(std::string text) {
    for (const std::string algorithm : {"md5", "sha1", "sha256"}) {
        for (char digit = '1'; digit <= '9'; ++digit) {
            text = util::replace_all(text, util::to_upper(algorithm) + '_' + digit,
                                     std::string(util::digest_length(algorithm), digit));
        }
    }
    return text;
}

inline scan::Tree tree_of(const Files& files) {
    scan::Tree tree = {{}, [files](const std::string& path) { return with_digests(files.at(path)); }};
    for (const auto& file : files) {
        tree.paths.insert(file.first);
    }
    return tree;
}

inline scan::Report report_of(const Files& files, const util::Strings& globs = {}) {
    return scan::scan_tree(tree_of(files), globs);
}

/// A sorted line for each finding, without "https://": "URL,MIRROR md5:1", "URL@REF", and "? FILE:LINE".
/// `mark` gives what ends an entry's line.
inline util::Strings lines_of(const scan::Report& report,
                              const std::function<std::string(const model::Entry&)>& mark) {
    util::Strings lines;
    for (const auto& entry : report.found.files) {
        std::string line;
        for (const auto& url : entry.urls) {
            line += (line.empty() ? "" : ",") + url.str();
        }
        for (const auto& [algorithm, digest] : entry.pins) {
            line += ' ' + algorithm + ':' + digest[0];
        }
        lines.push_back(util::replace_all(line, "https://", "") + mark(entry));
    }
    for (const auto& entry : report.found.git) {
        lines.push_back(util::replace_all(entry.urls[0].str(), "https://", "") + '@' +
                        util::join(entry.refs, ",") + (entry.submodules ? "" : " alone") + mark(entry));
    }
    for (const auto& item : report.unresolved) {
        lines.push_back("? " + item.where);
    }
    std::sort(lines.begin(), lines.end());
    return lines;
}

inline util::Strings scanned(const Files& files, const util::Strings& globs = {}) {
    return lines_of(report_of(files, globs), [](const auto&) { return ""; });
}

/// " maybe" if it is optional, " with GROUP" and " on PLATFORM".
inline std::string needs_of(const model::Entry& entry) {
    return (entry.optional ? " maybe" : "") + (entry.group.empty() ? "" : " with " + entry.group) +
           (entry.platforms.empty() ? "" : " on " + util::join(entry.platforms, ","));
}

/// A line for each list of requirements.
inline util::Strings requirements_of(const scan::Report& report) {
    util::Strings lines;
    for (const auto& entry : report.found.packages) {
        lines.push_back(util::join(ecosystems::pypi::PipSpec::of(entry).requirements, ",") + needs_of(entry));
    }
    std::sort(lines.begin(), lines.end());
    return lines;
}

/// The files of each dependency, by its URL without "https://". Any other is empty.
using Dependencies = std::map<std::string, Files>;

inline scan::BuildReport build_of(const Files& files, const Dependencies& dependencies = {},
                                  const scan::BuildChoice& choice = {{"linux-x86_64"}}) {
    return scan::scan_build(tree_of(files), choice, [&](const scan::Download& download) {
        const auto url = std::visit([](const auto& entry) { return entry.urls[0].str(); }, download);
        const auto found = dependencies.find(util::replace_all(url, "https://", ""));
        return tree_of(found != dependencies.end() ? found->second : Files());
    });
}

/// As `scanned`, for a build.
inline util::Strings built(const Files& files, const Dependencies& dependencies = {},
                           const scan::BuildChoice& choice = {{"linux-x86_64"}}) {
    return lines_of(build_of(files, dependencies, choice), needs_of);
}

} // namespace mirror::test
