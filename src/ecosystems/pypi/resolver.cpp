#include "mirror/ecosystems/pypi/resolver.hpp"

#include "locks.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "project.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace mirror::ecosystems::pypi {
namespace {

/// The minor versions of Python 3 to guess among.
constexpr int k_oldest_python = 7;
constexpr int k_newest_python = 15;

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

util::Strings guessed_pythons(const std::string& packers) {
    util::Strings pythons = {packers};
    for (int minor = k_newest_python; minor >= k_oldest_python; --minor) {
        util::add_once(pythons, fmt::format("3.{}", minor));
    }
    std::erase(pythons, "");
    return pythons;
}

} // namespace

Need Need::parse(std::string_view text, const std::string& where, const std::optional<util::Path>& folder) {
    const auto requirement = Requirement::parse(text);
    if (!requirement) {
        throw util::Error(fmt::format("{}: \"{}\" is not a requirement", where, address::redact_text(text)),
                          "Write a name with an optional version, such as numpy==1.26.4.");
    }
    try {
        may_apply(requirement->marker, {own_platform(), ""});
    } catch (const util::Error& error) {
        throw error.about(where);
    }
    return {*requirement, where, folder};
}

/// Works in rounds, since solving finds source distributions, and those bring more to solve.
class Resolver::Work {
public:
    explicit Work(PackContext& pack) : context(pack) {}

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
                    add_build(source, filename,
                              Project::of_archive(filename, context.fetch(source.file)).build_requirements);
                });
            });
        }
        std::ranges::stable_sort(m_files, {},
                                 [](const PinnedFile& file) { return file.urls.at(0).filename(); });
        return std::move(m_files);
    }

    void add_file(const Scope& scope, PinnedFile file) {
        const std::scoped_lock lock(m_mutex);
        if (file.package && !is_wheel(file.package->filename)) {
            m_sources.push_back({scope, file});
        }
        m_files.push_back(std::move(file));
    }

    /// Packs a repository or an archive, and whatever building it takes. Returns nothing if it was left out.
    std::optional<Project> open(const Scope& scope, const Need& need) {
        auto located = scope;
        located.entry.where = need.where;
        const auto label = address::redact_text(need.location);
        std::optional<Project> project;
        context.attempt(located.entry, label, [&] {
            project = read_location(located, need);
            if (project) {
                add_build(located, label, project->build_requirements);
            }
        });
        return project;
    }

    PackContext& context;
    Catalog catalog{context};
    Solver solver{context, catalog};
    std::vector<Install> installs;
    std::vector<Release> releases;

private:
    template <typename Item, typename Job>
    void for_each_taken(std::vector<Item>& queue, const Job& job) {
        auto items = std::exchange(queue, {});
        context.jobs.for_each(
            items.size(), [&](std::size_t i) { job(items[i]); }, util::Jobs::Weight::light);
    }

    std::optional<Project> read_location(const Scope& scope, const Need& need) {
        const auto location = Location::parse(need.location);
        if (location.is_git) {
            const auto folder = (util::Path(location.subdirectory) / "").lexically_normal().string();
            util::Strings paths;
            std::ranges::transform(Project::file_names(), std::back_inserter(paths),
                                   [&](auto& name) { return folder + name; });
            const auto found =
                context.add_repository(locked_repository(scope.entry, location.url, {}, location.ref), paths);
            Project::Files files;
            for (const auto& [path, text] : found.value_or(Project::Files())) {
                files[path.substr(folder.size())] = text;
            }
            return found ? std::optional(Project::read(files, folder)) : std::nullopt;
        }
        if (util::contains(location.url, "://") && !location.url.starts_with("file:")) {
            auto file = file_at(scope.entry, parse_download_url(location.url, need.where), location.pins);
            require_any_hash(file, need.hashes);
            file.package
                .reset(); // Its content decides that, since a repository's archive may have such a name.
            auto project =
                Project::of_archive(file.urls[0].filename(), context.fetch(file), location.subdirectory);
            add_file(scope, std::move(file));
            return project;
        }
        return read_local(need, location);
    }

    /// It travels with the user's project, and is not packed.
    static Project read_local(const Need& need, const Location& location) {
        if (!need.folder) {
            throw util::Error("it may name a file on this machine, which is not allowed here",
                              "Give a package's name. A path may stand in a requirements file or a lock.");
        }
        std::string_view text = location.url;
        const bool is_url = util::consume_prefix(text, "file://") || util::consume_prefix(text, "file:");
        const auto path =
            *need.folder / (is_url ? util::percent_decode(text) : util::replace_all(text, "\\", "/"));
        auto project = fs::is_regular_file(path)
                           ? Project::of_archive(path.filename(), util::FileSlice::open(path))
                           : Project::of_folder(path / location.subdirectory);
        std::ranges::move(project.editable_requirements, std::back_inserter(project.build_requirements));
        return project;
    }

    void add_build(const Scope& scope, const std::string& label, const util::Strings& requirements) {
        Install build = {scope};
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
                                     scope.entry.anonymous, scope.entry.optional);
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
            } else if (!scope.targets.empty() && opened.insert(need.location + ' ' + need.str()).second) {
                const auto project = open(scope, need);
                provided.push_back(need.project.empty() && project ? project->name : need.project);
                if (project && install.has_dependencies) {
                    std::ranges::move(needs_of(*project, need, scope.targets),
                                      std::back_inserter(install.needs));
                }
            }
        }
        std::erase_if(provided, [](const std::string& name) { return !util::is_word(name, "-"); });
        std::erase_if(named, [&](const Need& need) { return util::has(provided, need.project); });
        install.needs = std::move(named);
        return provided;
    }

    std::vector<Need> needs_of(const Project& project, const Need& wanted, const Targets& targets) {
        if (project.has_dynamic_requirements) {
            context.progress.warn(
                fmt::format("{}: only the code of {} knows what it requires, so that may be missed; "
                            "add it to the requirements",
                            wanted.where, address::redact_text(wanted.location)));
        }
        std::vector<Need> needs;
        auto extras = wanted.extras;
        for (std::size_t seen = SIZE_MAX;
             std::exchange(seen, extras.size()) != extras.size();) { // An extra may name others.
            needs.clear();
            for (const auto& text : project.requirements) {
                auto need = Need::parse(text, wanted.where, {});
                util::Strings pythons;
                for (const auto& target : targets) {
                    if (may_apply(need.marker, target, extras)) {
                        pythons.push_back(target.python.empty()
                                              ? "os_name != ''"
                                              : fmt::format("python_version == '{}'", target.python));
                    }
                }
                need.marker = util::join(pythons, " or ");
                if (!pythons.empty() && need.project == project.name) {
                    std::ranges::for_each(need.extras,
                                          [&](const auto& extra) { util::add_once(extras, extra); });
                } else if (!pythons.empty()) {
                    needs.push_back(std::move(need));
                }
            }
        }
        return needs;
    }

    void plan(Install install, std::vector<std::function<void()>>& solves) {
        // As in pip, hashes for every pin mean that the list is complete.
        install.has_dependencies &= std::ranges::any_of(install.needs, [](const Need& need) {
            return need.hashes.empty() || (need.location.empty() && !need.pinned_version());
        });
        for (const auto& url : install.places.find_links) { // A client asks for the page itself.
            add_file(install, file_at(install.entry, url, {}));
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
            for (auto& [file, targets] : catalog.pick(release)) {
                add_file({release.entry, release.build_places.value_or(release.places), targets,
                          release.is_listed_in_full},
                         std::move(file));
            }
        });
    }

    /// The projects that entries pin by hand. No job changes it.
    std::set<std::string> m_listed;
    /// Guards what jobs add to: the queues and the members below.
    std::mutex m_mutex;
    std::vector<SourceFile> m_sources;
    std::vector<PinnedFile> m_files;
    std::set<std::pair<std::string, Target>> m_builds;
};

Resolver::Resolver(PackContext& context) : m_work(std::make_unique<Work>(context)) {}

Resolver::~Resolver() = default;

std::vector<Targets> Resolver::targets_of(const model::Entry& entry, const util::Strings& python,
                                          Unnamed unnamed, const std::string& allowed) {
    auto& context = m_work->context;
    std::vector<Targets> all;
    for (const auto& platform : platforms_of(entry)) {
        const auto glibc = platform == context.target.platform ? context.target.glibc : "";
        const auto& named = python.empty() ? context.packed_pythons[platform] : python;
        for (const auto& version : named) {
            all.push_back({{platform, version, glibc}});
        }
        if (!named.empty()) {
            continue;
        }
        auto possible = context.target.python;
        if (possible.empty() && unnamed != Unnamed::each_allowed) {
            all.push_back(
                {{platform, unnamed == Unnamed::every ? "" : m_work->solver.packers_python(), glibc}});
            continue;
        }
        auto& targets = all.emplace_back();
        for (const auto& version :
             possible.empty() ? guessed_pythons(m_work->solver.packers_python()) : possible) {
            if (allows_python(allowed, version)) {
                targets.push_back({platform, version, glibc, true});
            }
        }
        if (targets.empty()) {
            throw util::Error(
                fmt::format("it needs Python {}, which the target does not have", allowed),
                "Add the version that you will use to the profile, or to a [[lock]] entry's python.");
        }
        targets.front().is_guess = targets.size() > 1;
    }
    return all;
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
    for (const auto& file : release) {
        if (const auto found = chosen.find(file.package->filename); found != chosen.end()) {
            m_work->add_file({scope.entry, scope.places, found->second}, file);
        }
    }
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
