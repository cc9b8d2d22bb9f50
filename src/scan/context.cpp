#include "readers.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::scan {
namespace {

constexpr std::size_t k_max_steps = 1'000'000;

} // namespace

std::optional<std::string> Context::open(const Download& download, const Site& site) {
    const auto opened = build->disk.dependencies.open(download, site.path, !build->is_trial);
    if (!opened.why_not.empty()) {
        findings.add_problem(site, fmt::format("{} is not opened, since {}; {}", name_of(download),
                                               opened.why_not, k_record_instead));
    }
    return opened.root;
}

std::optional<std::string> Context::find(const std::string& absolute_path) {
    using Kind = Disk::Place::Kind;
    const auto is_there = [&](const std::optional<std::string>& path) {
        return path && sources.exists(*path);
    };
    if (auto path = Disk::source_at(absolute_path); is_there(path)) {
        return path;
    }
    if (build == nullptr) {
        return std::nullopt;
    }
    for (const auto& [place, rest] : build->disk.places_of(absolute_path)) {
        auto path = place->download ? open(*place->download, place->site) : std::nullopt;
        std::string_view inside = rest;
        if (place->kind == Kind::copy && !place->source.empty()) {
            path = join_paths(place->source, rest);
        } else if (path && place->kind == Kind::file) {
            const auto files = sources.files_under(*path);
            path = files.size() == 1 && rest.empty() ? std::optional(files[0]) : std::nullopt;
        } else if (path) {
            const auto& top = sources.tree_of(*path).top;
            const bool is_inside =
                place->kind == Kind::unpacked || top.empty() ||
                (util::consume_prefix(inside, top) && (inside.empty() || util::consume_prefix(inside, "/")));
            path = is_inside ? std::optional(join_paths(*path, inside)) : std::nullopt;
        }
        if (is_there(path)) {
            return path;
        }
    }
    return std::nullopt;
}

void Context::add_too_large(const std::string& path) {
    findings.add_problem({path, 1}, "not read: it is larger than " + util::human_size(k_largest_source));
}

void Context::try_reading(const std::string& path, const std::function<void()>& work) {
    m_steps = depth == 0 ? 0 : m_steps;
    try {
        work();
    } catch (const util::Error& error) {
        const auto* located = dynamic_cast<const SourceError*>(&error);
        findings.add_problem({path, located != nullptr ? located->line : 1},
                             fmt::format("not read to its end: {}{}", error.what(),
                                         build != nullptr ? fmt::format("; {}", k_record_instead) : ""));
    }
}

void Context::try_project(const std::string& path, const std::function<void()>& work) {
    // A trial needs a dependency only for the functions that it defines, which come early.
    constexpr std::size_t k_steps_in_a_trial = 500;
    const bool is_brief = build->is_trial && Sources::is_dependency(path);
    const auto before = std::exchange(m_steps, is_brief ? k_max_steps - k_steps_in_a_trial : 0);
    try_reading(path, work);
    m_steps = before;
}

void Context::step(int line, std::size_t count) {
    constexpr std::size_t k_max_steps_in_a_build = 20'000'000;
    all_steps += count;
    m_steps += count;
    if (m_steps > k_max_steps || (build != nullptr && all_steps > k_max_steps_in_a_build)) {
        throw SourceError("it takes too many steps to follow", line);
    }
}

} // namespace mirror::scan
