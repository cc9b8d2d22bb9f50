#include "mirror/scan/scan.hpp"
#include "mirror/util/archive.hpp"
#include "mirror/util/error.hpp"
#include "text.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::scan {
namespace {

constexpr std::size_t k_most_members = 1'000'000;
constexpr std::size_t k_most_links = 100'000;
constexpr std::size_t k_longest_link = 1024;
constexpr std::uint64_t k_most_unpacked = 16ULL << 30U;
constexpr std::uint64_t k_most_spooled = 256ULL << 20U;
/// Each read of a file that was not kept costs a pass through the archive. After a few, a pass keeps all.
constexpr std::size_t k_few_late_reads = 4;
constexpr std::size_t k_most_late_reads = 32;

/// True for the files that a build is likely to read, apart from headers with a version in them.
bool is_worth_keeping(const std::string& path) {
    return is_source(path) ||
           util::has({".json", ".txt", ".toml", ".cfg", ".in"}, util::Path(path).extension().string());
}

/// Nothing if the member is larger than a source may be.
std::optional<std::string> source_text(const util::CopyMember& copy) {
    struct TooLarge : std::exception {};
    std::string text;
    try {
        copy([&](std::string_view bytes) {
            if (text.append(bytes).size() > k_largest_source) {
                throw TooLarge();
            }
        });
    } catch (const TooLarge&) {
        return std::nullopt;
    }
    return text;
}

/// An archive's members, by their plain paths.
class Members {
public:
    Members(std::function<util::FileSlice()> open, util::Path spool)
        : m_open(std::move(open)), m_spool(std::move(spool)) {}

    /// Returns false if the content is no archive.
    bool index() {
        auto spool = util::File::create(m_spool);
        std::uint64_t decoded = 0;
        const bool is_whole = walk(
            [&](const std::string& path, const util::CopyMember& copy) {
                const bool is_kept = is_worth_keeping(path) && decoded < k_most_spooled;
                const auto text = is_kept ? source_text(copy) : std::nullopt;
                decoded += is_kept ? (text ? text->size() : k_largest_source) : 0;
                (is_kept && !text ? too_large : paths).insert(path);
                if (text) {
                    keep(spool, path, *text);
                }
                return paths.size() + too_large.size() <= k_most_members;
            },
            [&](std::string_view name, std::string_view target) {
                if (links.size() < k_most_links) {
                    links.emplace(join_paths({}, name), target.substr(0, k_longest_link));
                }
            });
        if (paths.size() + too_large.size() > k_most_members) {
            throw util::Error(fmt::format("it has more than the limit of {} files", k_most_members));
        }
        if (!is_whole && !paths.empty()) {
            throw util::Error("it is damaged, or unpacks to more than the limit of " +
                              util::human_size(k_most_unpacked));
        }
        return is_whole && !paths.empty();
    }

    std::string read(const std::string& path) {
        auto spool = util::File::open(m_spool, O_RDWR);
        if (!m_kept.contains(path) && ++m_late_reads <= k_most_late_reads) {
            const bool keeps_all = m_late_reads == k_few_late_reads;
            walk([&](const std::string& name, const util::CopyMember& copy) {
                if (name == path || (keeps_all && m_size < k_most_spooled && !m_kept.contains(name))) {
                    keep(spool, name, source_text(copy).value_or(""));
                }
                return keeps_all || name != path;
            });
        }
        const auto kept = m_kept.find(path);
        if (kept == m_kept.end()) {
            throw util::Error("it reads too many other files of its archive");
        }
        return spool.read_at(kept->second.first, kept->second.second);
    }

    std::set<std::string> paths;
    std::set<std::string> too_large;
    std::map<std::string, std::string> links;

private:
    bool walk(
        const std::function<bool(const std::string&, const util::CopyMember&)>& visit,
        const util::VisitLink& visit_link = [](auto, auto) {}) const {
        std::size_t count = 0;
        const auto visit_file = [&](std::string_view name, const util::CopyMember& copy) {
            const auto path = join_paths({}, name);
            const bool is_file =
                !name.ends_with('/') && !path.empty() && !path.starts_with('/') && !path.starts_with("../");
            return ++count <= 2 * k_most_members && (!is_file || visit(path, copy));
        };
        return util::for_each_member(m_open(), visit_file, k_most_unpacked, visit_link);
    }

    void keep(util::File& spool, const std::string& path, const std::string& text) {
        spool.write_at(m_size, text);
        m_kept[path] = {m_size, text.size()};
        m_size += text.size();
    }

    std::function<util::FileSlice()> m_open;
    util::Path m_spool;
    std::uint64_t m_size = 0;
    std::size_t m_late_reads = 0;
    /// The offset and the length of each in the spool.
    std::map<std::string, std::pair<std::uint64_t, std::size_t>> m_kept;
};

/// Moves the paths that are under `top` into a set of paths from there.
std::set<std::string> paths_under(std::set<std::string> paths, const std::string& top) {
    std::set<std::string> inner;
    while (!paths.empty()) {
        auto node = paths.extract(paths.begin());
        if (top.empty() || node.value().starts_with(top + '/')) {
            node.value().erase(0, top.empty() ? 0 : top.size() + 1);
            inner.insert(inner.end(), std::move(node));
        }
    }
    return inner;
}

} // namespace

Tree Tree::of_download(const std::string& name, const std::function<util::FileSlice()>& open,
                       const util::Path& spool) {
    const auto members = std::make_shared<Members>(open, spool);
    if (!members->index()) {
        if (names_archive(name)) {
            throw util::Error("it is not a tar or a zip archive");
        }
        const bool is_small = open().length <= k_largest_source;
        Tree tree = {{}, [open](const std::string&) { return open().read(); }};
        (is_small ? tree.paths : tree.too_large).insert(util::as_plain_name(name));
        return tree;
    }
    // As CMake does, it drops a folder that has everything in it.
    const auto first = util::cut(*members->paths.begin(), "/");
    std::string top(first.found ? first.before : "");
    top = members->paths.rbegin()->starts_with(top + '/') ? top : "";
    Tree tree = {paths_under(std::move(members->paths), top),
                 [members, top](const std::string& path) { return members->read(join_paths(top, path)); },
                 paths_under(std::move(members->too_large), top)};
    for (const auto& [path, target] : members->links) {
        tree.links.emplace(util::Path(path).lexically_relative(top), target);
    }
    tree.top = top;
    return tree;
}

} // namespace mirror::scan
