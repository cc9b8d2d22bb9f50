#include "mirror/scan/build.hpp"

#include "entry_points.hpp"
#include "merger.hpp"
#include "mirror/model/manifest.hpp"

#include <fmt/core.h>

#include <deque>

// Follows the default build from each entry point. It then tries the other value of each option that it met,
// to see what that adds.

namespace mirror::scan {
namespace {

/// How one build went.
struct Outcome {
    Report report;
    std::vector<std::pair<Option, int>> options;
    std::size_t steps;
};

/// "A+B=OFF", for a build with two options.
std::string group_name(const Definitions& options) {
    return util::join(mapped(options,
                             [](const auto& one) {
                                 return Option{one.first, one.second}.str();
                             }),
                      "+");
}

class Planner {
public:
    Planner(const Tree& tree, const BuildChoice& choice, const Open& open)
        : m_choice(choice), m_sources(tree), m_dependencies(m_sources, open) {}

    BuildReport plan() {
        util::Strings platforms;
        for (const auto& platform :
             m_choice.platforms.empty() ? util::Strings{model::own_platform()} : m_choice.platforms) {
            util::add_once(platforms, platform);
        }
        const auto starts = entry_points(m_sources, {}, true);
        for (const auto& platform : platforms) {
            for (const auto& start : starts) {
                const auto usual = follow(start, platform, {}, false);
                m_merger.add(usual.report, platform);
                follow_chosen(start, platform, usual);
                try_options(start, platform, usual);
            }
        }
        BuildReport report = {m_merger.finish(platforms), {m_options.begin(), m_options.end()}, m_untried};
        if (starts.empty()) {
            report.unresolved.push_back({".", "no build starts here; a plain scan reads the whole tree"});
        }
        return report;
    }

private:
    Outcome follow(const EntryPoint& start, const std::string& platform, const Definitions& options,
                   bool is_trial) {
        Build build = {Settings(platform, options), Disk(m_dependencies), is_trial};
        Context context(m_sources, m_choice.globs, &build);
        follow_build(context, start);
        m_options.merge(build.settings.option_names);
        return {context.findings.report(), std::move(build.settings.options), context.all_steps};
    }

    /// Follows a build for each chosen option, and one with all of them.
    void follow_chosen(const EntryPoint& start, const std::string& platform, const Outcome& usual) {
        std::set<Definitions> builds;
        Definitions all;
        for (const auto& name : m_choice.options) {
            Definitions one;
            for (const auto piece : util::split(name, '+')) {
                // One build tests for ON, and another for 1.
                const auto met = std::ranges::find(usual.options, piece,
                                                   [](const auto& noted) { return noted.first.str(); });
                const auto option = met != usual.options.end() ? met->first : Option::parse(piece);
                all[option.name] = one[option.name] = option.value;
            }
            builds.insert(std::move(one));
        }
        builds.insert(all);
        for (const auto& options : builds) {
            if (!options.empty()) {
                m_merger.add(follow(start, platform, options, false).report, platform);
            }
        }
    }

    /// Tries each option alone, and then together with those that come to matter only through it.
    void try_options(const EntryPoint& start, const std::string& platform, const Outcome& usual) {
        constexpr std::size_t k_max_steps = 1'000'000;
        constexpr std::size_t k_max_together = 3;
        std::set<std::pair<Option, int>> met;
        std::set<Definitions> queued;
        std::deque<Definitions> queue;
        const auto add_to_queue = [&](const Outcome& outcome, const Definitions& given) {
            for (const auto& noted : outcome.options) {
                auto more = given;
                more[noted.first.name] = noted.first.value;
                const bool undoes = given.contains(noted.first.name) && as_switch(noted.first.value);
                if (!undoes && more.size() <= k_max_together && met.insert(noted).second &&
                    queued.insert(more).second) {
                    queue.push_back(std::move(more));
                }
            }
        };
        add_to_queue(usual, {});
        std::vector<std::pair<Definitions, Report>> earlier = {{{}, usual.report}};
        if (!queue.empty()) { // A trial sees less of the dependencies, which alone may change what it finds.
            earlier.emplace_back(Definitions(), follow(start, platform, {}, true).report);
        }
        for (std::size_t steps = 0; !queue.empty() && steps < k_max_steps; queue.pop_front()) {
            const auto options = queue.front();
            auto outcome = follow(start, platform, options, true);
            steps += outcome.steps;
            add_to_queue(outcome, options);
            for (const auto& [fewer, report] : earlier) {
                if (std::ranges::includes(options, fewer)) {
                    remove_known(outcome.report, report);
                }
            }
            m_merger.add_group(outcome.report, platform, group_name(options));
            earlier.emplace_back(options, std::move(outcome.report));
        }
        m_untried += static_cast<std::size_t>(std::ranges::count(queue, 1, &Definitions::size));
    }

    const BuildChoice& m_choice;
    Sources m_sources;
    Dependencies m_dependencies;
    Merger m_merger;
    std::set<std::string> m_options;
    std::size_t m_untried = 0;
};

} // namespace

util::Strings BuildReport::groups() const {
    auto names = found.groups();
    for (const auto& lock : locks) {
        util::add_once(names, lock.group);
    }
    std::erase(names, "");
    return names;
}

std::string BuildReport::summary() const {
    constexpr std::size_t k_most_named = 20;
    auto text = fmt::format("left out {} of CI scripts, examples, other platforms and the like",
                            util::count_of(left_out, "download"));
    auto names = groups();
    std::ranges::stable_sort(names, {}, [](const auto& name) { return std::ranges::count(name, '+'); });
    if (!names.empty()) {
        const auto more = names.size() - std::min(names.size(), k_most_named);
        names.resize(names.size() - more);
        text += fmt::format("; --with adds those of {}{}", util::join(names, ", "),
                            more > 0 ? fmt::format(" and {} more", more) : "");
    }
    return untried == 0 ? text
                        : fmt::format("{}; {} not tried, though --with takes any", text,
                                      util::count_of(untried, "further option was", "further options were"));
}

BuildReport scan_build(const Tree& tree, const BuildChoice& choice, const Open& open) {
    auto report = Planner(tree, choice, open).plan();
    auto rest = scan_tree(tree, choice.globs);
    remove_known(rest, report);
    report.left_out = rest.found.files.size() + rest.found.git.size();
    return report;
}

} // namespace mirror::scan
