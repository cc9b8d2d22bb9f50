#include "scanning.hpp"

#include "mirror/util/encoding.hpp"

namespace mirror::scan {

Nesting::Nesting(int& depth, int line) : m_depth(depth) {
    constexpr int k_deepest = 200;
    if (depth >= k_deepest) {
        throw Unreadable("it is nested too deeply", line);
    }
    ++depth;
}

Scanning::Scanning(const Tree& source, util::Strings globs) : tree(source), findings(std::move(globs)) {
    for (const auto& path : tree.paths) {
        m_paths_by_name.emplace(path.substr(path.rfind('/') + 1), path);
    }
}

std::optional<std::string> Scanning::nearest(const std::string& ending, std::string_view from) const {
    std::optional<std::string> best;
    std::ptrdiff_t most_shared = -1;
    for (auto [named, end] = m_paths_by_name.equal_range(ending.substr(ending.rfind('/') + 1)); named != end;
         ++named) {
        const auto path = named->second;
        const auto shared =
            std::mismatch(path.begin(), path.end(), from.begin(), from.end()).first - path.begin();
        const bool is_nearer = shared > most_shared || (shared == most_shared && path.size() < best->size());
        if (is_nearer && (path == ending || path.ends_with('/' + ending))) {
            best = path;
            most_shared = shared;
        }
    }
    return best;
}

std::string Scanning::text_of(const std::string& path) const {
    return util::decode_text(tree.read(path));
}

void Scanning::attempt(const std::string& path, const std::function<void()>& work) {
    m_steps = depth == 0 ? 0 : m_steps;
    try {
        work();
    } catch (const util::Error& error) {
        const auto* located = dynamic_cast<const Unreadable*>(&error);
        findings.add_problem({path, located != nullptr ? located->line : 1},
                             std::string("not read to its end: ") + error.what());
    }
}

void Scanning::step(int line) {
    constexpr std::size_t k_most_steps = 1'000'000;
    if (++m_steps > k_most_steps) {
        throw Unreadable("it takes too many steps to follow", line);
    }
}

} // namespace mirror::scan
