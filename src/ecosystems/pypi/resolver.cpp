#include "mirror/ecosystems/pypi/resolver.hpp"

#include "location.hpp"
#include "locks.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace mirror::ecosystems::pypi {
namespace {

/// A source distribution that some targets must build.
struct SourceFile : Scope {
    PinnedFile file;
};

std::string describe_needs(const std::vector<Need>& needs) {
    constexpr std::size_t k_most_named = 8;
    util::Strings names;
    for (std::size_t i = 0; i < std::min(needs.size(), k_most_named); ++i) {
        names.push_back(needs[i].str());
    }
    return util::join(names, ", ") +
           (needs.size() > names.size() ? fmt::format(" and {} more", needs.size() - names.size()) : "");
}

std::vector<Need> applying(std::vector<Need> needs, const Target& target) {
    std::erase_if(needs, [&](const Need& need) { return !may_apply(need.marker, target, util::Strings()); });
    return needs;
}

} // namespace

/// Works in rounds, since solving finds source distributions, and those bring more to solve.
class Resolver::Work {
public:
    Work(PackContext& pack, TreeCopy copy) : context(pack), m_copy(std::move(copy)) {}

    std::vector<PinnedFile> finish() {
        while (!installs.empty() || !releases.empty() || !m_sources.empty()) {
            std::vector<std::function<void()>> solves;
            for (auto& install : std::exchange(installs, {})) {
                context.attempt(install.entry, "Python packages", [&] { plan(std::move(install), solves); });
            }
            context.jobs.for_each(solves.size(), [&](std::size_t i) { solves[i](); });
            for_each_taken(releases, [this](Release& release) { look_up(release); });
            for_each_taken(m_sources, [this](const SourceFile& source) {
                const auto& filename = source.file.package.value().filename;
                context.attempt(source.entry, filename, [&] {
                    add_build(source, filename, Project::of_archive(filename, context.fetch(source.file)));
                });
            });
        }
        std::ranges::stable_sort(
            m_files, {}, [](const PinnedFile& file) { return cut_at_last(file.urls.at(0).path, '/').after; });
        return std::move(m_files);
    }

    void add_file(const Scope& scope, PinnedFile file) {
        const std::scoped_lock lock(m_mutex);
        if (file.package && !is_wheel(file.package->filename)) {
            m_sources.push_back({scope, file});
        }
        m_files.push_back(std::move(file));
    }

    /// Adds the files that were chosen of one release, each for its own targets.
    void add_chosen(const Scope& scope, const std::vector<std::pair<PinnedFile, Targets>>& chosen) {
        std::set<Target> served;
        bool has_wheel = false;
        for (const auto& [file, targets] : chosen) {
            served.insert(targets.begin(), targets.end());
            has_wheel |= is_wheel(file.package.value().filename);
        }
        for (auto own = scope; const auto& [file, targets] : chosen) {
            own.targets = targets;
            // Another of the guessed Pythons needs no build.
            own.entry.optional = scope.entry.optional || (has_wheel && targets.front().is_guess);
            add_file(own, file);
        }
        const std::scoped_lock lock(m_mutex);
        for (const auto& target : scope.targets) {
            if (!target.is_unlikely && !served.contains(target) && m_unserved.insert(target).second) {
                context.progress.warn(fmt::format(
                    "{}: {} has no file for {}, so the bundle needs another Python", scope.entry.where,
                    chosen.at(0).first.package.value().name, target.describe()));
            }
        }
    }

    /// Packs a repository or an archive, and whatever building it takes. Returns nothing if it was left out.
    std::optional<Project> open(const Scope& scope, const Need& need) {
        auto located = scope;
        located.entry.where = need.where;
        const auto label = address::redact_text(need.location);
        std::optional<LocatedProject> project;
        context.attempt(located.entry, label, [&] {
            project = read_location(located.entry, need, m_copy, context);
            if (project && project->file) {
                add_file(located, *project->file);
            }
            if (project) {
                add_build(located, label, *project);
            }
        });
        return project;
    }

    PackContext& context;
    Catalog catalog{context};
    Solver solver{context, catalog};
    std::vector<Install> installs;
    std::vector<Release> releases;
    std::vector<Need> build_constraints;

private:
    template <typename Item, typename Job>
    void for_each_taken(std::vector<Item>& queue, const Job& job) {
        auto items = std::exchange(queue, {});
        context.jobs.for_each(
            items.size(), [&](std::size_t i) { job(items[i]); }, util::Jobs::Weight::light);
    }

    void add_build(const Scope& scope, const std::string& label, const Project& project) {
        if (project.has_dynamic_build) {
            context.progress.warn(only_its_code_knows(scope.entry.where, label, "its build requirements"));
        }
        const auto& requirements = project.build_requirements;
        Install build = {scope};
        build.constraints = build_constraints;
        build.entry.where = fmt::format("{}: building {}", scope.entry.where, label);
        for (const auto& text : requirements) {
            build.needs.push_back(Need::parse(text, build.entry.where, {}));
        }
        build.entry.optional |= scope.is_listed_in_full;
        std::erase_if(build.needs, [&](const Need& need) {
            return scope.is_listed_in_full && m_listed.contains(need.project);
        });
        const auto index = scope.places.index ? scope.places.index->str() : "";
        const auto key = fmt::format("{} {} {} {}", util::join(requirements, "\n"), index,
                                     static_cast<int>(scope.entry.access), scope.entry.optional);
        const std::scoped_lock lock(m_mutex);
        std::erase_if(build.targets,
                      [&](const Target& target) { return !m_builds.emplace(key, target).second; });
        if (!build.targets.empty() && !build.needs.empty()) {
            installs.push_back(std::move(build));
        }
    }

    /// Replaces each need that has a location with what that project requires. Returns those projects' names.
    util::Strings open_locations(Install& install) {
        util::Strings provided;
        std::set<std::string> opened;
        std::vector<Need> named;
        for (std::size_t i = 0; i < install.needs.size(); ++i) {
            const auto need = install.needs[i];
            Scope scope = install;
            std::erase_if(scope.targets,
                          [&](const Target& target) { return applying({need}, target).empty(); });
            if (need.location.empty()) {
                named.push_back(need);
            } else if (!scope.targets.empty() &&
                       opened
                           .insert((need.folder.value_or("") / need.location).lexically_normal().string() +
                                   ' ' + need.str())
                           .second) {
                const auto project = open(scope, need);
                provided.push_back(need.project.empty() && project ? project->name : need.project);
                if (project && install.has_dependencies) {
                    std::ranges::move(needs_of(*project, need, scope.targets, context.progress),
                                      std::back_inserter(install.needs));
                }
            }
        }
        std::erase_if(provided, [](const std::string& name) { return !util::is_word(name, "-"); });
        std::erase_if(named, [&](const Need& need) { return util::has(provided, need.project); });
        install.needs = std::move(named);
        return provided;
    }

    void plan(Install install, std::vector<std::function<void()>>& solves) {
        // As in pip, hashes for every pin mean that the list is complete.
        install.has_dependencies &= std::ranges::any_of(install.needs, [](const Need& need) {
            return need.hashes.empty() || (need.location.empty() && !need.pinned_version());
        });
        for (const auto& url : install.places.find_links) { // A client asks for the page itself.
            auto page = file_at(install.entry, url, {});
            page.optional = true;
            add_file(install, std::move(page));
        }
        const auto provided = open_locations(install);
        if (install.needs.empty()) {
            return;
        }
        solver.complete(install, install.has_dependencies);
        if (install.has_dependencies) {
            solves.emplace_back([this, install, provided] { solve(install, provided); });
            return;
        }
        for (const auto& need : std::exchange(install.needs, {})) {
            install.needs = {need};
            m_listed.insert(need.project);
            auto release = release_in(install, need.project, need.pinned_version().value());
            release.is_exact = false;
            std::erase_if(release.targets,
                          [&](const Target& target) { return applying({need}, target).empty(); });
            if (!release.targets.empty()) {
                releases.push_back(std::move(release));
            }
        }
    }

    /// One Python that works is enough, where all are guesses.
    void solve(const Install& install, const util::Strings& provided) {
        const auto is_needed = [&](const Target& target, bool has_worked) {
            return !target.is_guess || (!has_worked && &target == &install.targets.back());
        };
        bool has_worked = false;
        for (const auto& target : install.targets) {
            auto one = install;
            one.needs = applying(one.needs, target);
            one.constraints = applying(one.constraints, target);
            try {
                solve_for(one, target, provided);
                has_worked = true;
            } catch (const util::Error& error) {
                if (error.kind() != util::Error::Kind::permanent || is_needed(target, has_worked)) {
                    solve_apart(one, target, provided, error);
                }
            }
        }
    }

    /// If an optional entry fails as a whole, its requirements are tried one by one, to get the others.
    void solve_apart(Install install, const Target& target, const util::Strings& provided,
                     const util::Error& error) {
        const auto describe = [&] {
            return fmt::format("{} for {}", describe_needs(install.needs), target.describe());
        };
        if (!install.entry.optional || install.needs.size() == 1 ||
            error.kind() == util::Error::Kind::local) {
            context.fail(install.entry, describe(), error);
            return;
        }
        context.progress.warn(fmt::format("{}: resolving each requirement by itself, since together {}",
                                          install.entry.where, error.what()));
        for (const auto& need : std::exchange(install.needs, {})) {
            install.needs = {need};
            context.attempt(install.entry, describe(), [&] { solve_for(install, target, provided); });
        }
    }

    void solve_for(const Install& install, const Target& target, const util::Strings& provided) {
        auto solution = install.needs.empty() ? Solver::Solution() : solver.solve(install, target, provided);
        for (auto& file : solution.files) {
            add_file({install.entry, install.places, {target}}, std::move(file));
        }
        const std::scoped_lock lock(m_mutex);
        std::ranges::move(solution.releases, std::back_inserter(releases));
    }

    void look_up(Release& release) {
        context.attempt(release.entry, fmt::format("{}=={}", release.project, release.version), [&] {
            solver.complete(release, false);
            Scope scope = release;
            scope.places = release.build_places.value_or(release.places);
            add_chosen(scope, catalog.pick(release));
        });
    }

    TreeCopy m_copy;
    /// The projects that entries pin by hand. No job changes it.
    std::set<std::string> m_listed;
    /// Guards what jobs add to: the queues and the members below.
    std::mutex m_mutex;
    std::vector<SourceFile> m_sources;
    std::vector<PinnedFile> m_files;
    std::set<std::pair<std::string, Target>> m_builds;
    std::set<Target> m_unserved;
};

Resolver::Resolver(PackContext& context, TreeCopy copy)
    : m_work(std::make_unique<Work>(context, std::move(copy))) {}

Resolver::~Resolver() = default;

void Resolver::constrain_builds(std::vector<Need> constraints) {
    m_work->build_constraints = std::move(constraints);
}

void Resolver::add(Install install) {
    m_work->installs.push_back(std::move(install));
}

void Resolver::add(Release release) {
    m_work->releases.push_back(std::move(release));
}

void Resolver::add(const Scope& scope, const std::vector<PinnedFile>& release) {
    util::Strings filenames;
    for (const auto& file : release) {
        filenames.push_back(file.package.value().filename);
    }
    const auto chosen =
        choose_for_each([&](const Target&) { return filenames; }, scope.targets, Picker::lock);
    if (chosen.empty()) {
        throw no_fitting_file(scope.targets.at(0));
    }
    std::vector<std::pair<PinnedFile, Targets>> files;
    for (const auto& file : release) {
        if (const auto found = chosen.find(file.package->filename); found != chosen.end()) {
            files.emplace_back(file, found->second);
        }
    }
    m_work->add_chosen(scope, files);
}

void Resolver::add_location(const Scope& scope, const std::string& location, const util::Path& folder) {
    m_work->open(scope, {{.project = {}, .location = location}, scope.entry.where, folder});
}

void Resolver::add_locked(const Scope& scope, std::string_view location, const util::Digests& pins,
                          const util::Path& folder) {
    const auto url = util::Url::parse_http(location);
    if (auto file = url ? file_at(scope.entry, *url, pins) : PinnedFile();
        file.package && !util::contains(location, "subdirectory=")) {
        m_work->add_file(scope, std::move(file));
        return;
    }
    // Pixi writes a commit as uv.lock does.
    const auto halves = util::cut(location, "#");
    const auto subdirectory = util::percent_decode(
        util::cut(util::cut(util::cut(location, "subdirectory=").after, "&").before, "#").before);
    const bool is_commit =
        location.starts_with("git+") && util::is_hex(halves.after) && !halves.after.empty();
    add_location(scope,
                 is_commit
                     ? git_location(location.substr(4), std::string(halves.after), subdirectory)
                     : archive_location(std::string(location), url ? pins : util::Digests(), subdirectory),
                 folder);
}

std::vector<PinnedFile> Resolver::finish() {
    return m_work->finish();
}

} // namespace mirror::ecosystems::pypi
