#pragma once

#include "mirror/scan/scan.hpp"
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

inline scan::Report report_of(const Files& files, const util::Strings& globs = {}) {
    scan::Tree tree = {{}, [&](const std::string& path) { return with_digests(files.at(path)); }};
    for (const auto& file : files) {
        tree.paths.insert(file.first);
    }
    return scan::scan_tree(tree, globs);
}

/// A sorted line for each finding, without "https://": "URL,MIRROR md5:1", "URL@REF", and "? FILE:LINE".
inline util::Strings scanned(const Files& files, const util::Strings& globs = {}) {
    const auto report = report_of(files, globs);
    util::Strings lines;
    for (const auto& entry : report.found.files) {
        std::string line;
        for (const auto& url : entry.urls) {
            line += (line.empty() ? "" : ",") + url.str();
        }
        for (const auto& [algorithm, digest] : entry.pins) {
            line += ' ' + algorithm + ':' + digest[0];
        }
        lines.push_back(util::replace_all(line, "https://", ""));
    }
    for (const auto& entry : report.found.git) {
        lines.push_back(util::replace_all(entry.urls[0].str(), "https://", "") + '@' +
                        util::join(entry.refs, ",") + (entry.submodules ? "" : " alone"));
    }
    for (const auto& item : report.unresolved) {
        lines.push_back("? " + item.where);
    }
    std::sort(lines.begin(), lines.end());
    return lines;
}

} // namespace mirror::test
