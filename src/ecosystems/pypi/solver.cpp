#include "solver.hpp"

#include "mirror/ecosystems/pypi/project.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {

Release release_in(const Install& install, const std::string& project, const std::string& version) {
    Release release = {install, project, version};
    release.is_source_only = util::has(install.no_binary, ":all:") || util::has(install.no_binary, project);
    for (const auto* needs : {&install.constraints, &install.needs}) {
        for (const auto& need : *needs) {
            if (need.project == project && (needs == &install.needs || !need.hashes.empty())) {
                release.entry.where = need.where;
                release.hashes = need.hashes.empty() ? release.hashes : need.hashes;
            }
        }
    }
    return release;
}

const std::optional<Pip>& Solver::pip() {
    const std::scoped_lock lock(m_mutex);
    return m_pip ? *m_pip : m_pip.emplace(Pip::find(m_context));
}

const std::optional<Uv>& Solver::uv() {
    const std::scoped_lock lock(m_mutex);
    return m_uv ? *m_uv : m_uv.emplace(Uv::find(m_context));
}

const Places& Solver::configured_places() {
    const std::scoped_lock lock(m_mutex);
    if (!m_places) {
        auto places = pip() ? pip()->configured_places() : Places();
        const auto of_uv = uv() ? uv()->configured_places() : Places();
        places.index = places.index ? places.index : of_uv.index;
        places.index = !places.index && pip() ? pip()->built_in_index() : places.index;
        std::ranges::copy(of_uv.extra_indexes, std::back_inserter(places.extra_indexes));
        if (places.index) {
            m_context.allow_site(*places.index);
        }
        for (const auto* urls : {&places.extra_indexes, &places.find_links}) {
            for (const auto& url : *urls) {
                m_context.allow_site(url);
            }
        }
        m_places = std::move(places);
    }
    return *m_places;
}

void Solver::complete(Scope& scope, bool is_solved) {
    auto& places = scope.places;
    if (!places.index) {
        places.index = configured_places().index;
        if (!places.index) {
            throw util::Error(
                pip() ? "pip does not name an http or https index" : "pip is not on PATH, and nor is uv",
                "One of them must say which index is yours. Install it (apt install python3-pip), or "
                "name the index.");
        }
        if (scope.entry.is_anonymous()) { // The query may hold the user's token.
            places.index->query.clear();
        }
    }
    if (is_solved && !scope.entry.is_anonymous()) {
        const auto& more = configured_places();
        std::ranges::copy(more.extra_indexes, std::back_inserter(places.extra_indexes));
        std::ranges::copy(more.find_links, std::back_inserter(places.find_links));
        std::ranges::copy(more.folders, std::back_inserter(places.folders));
    }
}

Solver::Solution Solver::solve(Install install, const Target& target, const util::Strings& provided) {
    if (!uv() && !pip()) {
        throw util::Error("pip is not on PATH, and nor is uv",
                          "Install uv (https://docs.astral.sh/uv/) or pip (apt install python3-pip), or give "
                          "the entry an index, exact pins and resolve = false.");
    }
    install.targets = {target};
    // Uv knows no Python before 3.6.
    const bool uses_uv = uv() && (target.python.empty() || allows_python(">=3.6", target.python) || !pip());
    util::Activity activity(m_context.progress,
                            fmt::format("{}, resolving for {}", uses_uv ? "uv" : "pip", target.describe()));
    Solution solution;
    try {
        if (uses_uv) {
            solution.releases = solve_with_uv(install, provided);
        } else {
            solution.files = solve_with_pip(install);
        }
    } catch (const util::Error&) {
        m_context.diagnose(m_context.rewritten(install.places.index.value(), install.entry.access),
                           install.entry.access);
        throw;
    }
    activity.set_result(util::count_of(solution.releases.size() + solution.files.size(), "package"));
    return solution;
}

util::Strings Solver::requirements_of(const Release& release) {
    const auto source = m_catalog.pick(release).at(0).first;
    const auto project = Project::of_archive(source.package->filename, m_context.fetch(source));
    if (project.has_dynamic_requirements) {
        m_context.progress.warn(
            only_its_code_knows(release.entry.where, source.package->filename, "its requirements"));
    }
    return named_requirements(project.requirements);
}

std::vector<Release> Solver::solve_with_uv(const Install& install, const util::Strings& provided) {
    const auto read_requirements = [&](const Uv::Pin& pin) {
        auto release = release_in(install, pin.first, pin.second);
        release.is_source_only = true;
        return requirements_of(release);
    };
    const StubWheels stubs(install, m_context.scratch());
    const auto solve = [&](const Install& asked) {
        return uv()->solve(stubs.offered_in(asked), provided, stubs.installed(), read_requirements);
    };
    std::optional<std::vector<Uv::Pin>> pins;
    if (auto wheels = install; install.prefers_binary) {
        wheels.only_binary = {":all:"};
        try {
            pins = solve(wheels);
        } catch (const util::Error& error) {
            if (error.kind() != util::Error::Kind::permanent) {
                throw;
            }
        }
    }
    std::vector<Release> releases;
    for (const auto& [project, version] : pins ? *pins : solve(install)) {
        if (!StubWheels::is_installed(version)) {
            releases.push_back(release_in(install, project, version));
        }
    }
    return releases;
}

bool Solver::describe_source(const Install& install, const Requirement& need, StubWheels& stubs) {
    const auto version =
        util::has(install.only_binary, ":all:") || util::has(install.only_binary, need.project)
            ? std::nullopt
            : m_catalog.newest_unbuilt(install, need);
    if (!version || stubs.has(need.project, *version)) {
        return false;
    }
    auto release = release_in(install, need.project, *version);
    release.is_source_only = true;
    stubs.add(need.project, *version, requirements_of(release));
    return true;
}

std::vector<PinnedFile> Solver::solve_with_pip(const Install& install) {
    const auto& target = install.targets.at(0);
    const Target own = {model::own_platform(), pip()->python_version()};
    if (!target.is_guess &&
        (target.platform != own.platform || (!target.python.empty() && target.python != own.python))) {
        const std::scoped_lock lock(m_mutex);
        if (!util::has(m_warned, install.entry.where)) {
            m_warned.push_back(install.entry.where);
            m_context.progress.warn(
                fmt::format("{}: pip judges environment markers for this machine ({}), so it "
                            "may miss what only another target needs; install uv, or add such "
                            "packages to the requirements",
                            install.entry.where, own.describe()));
        }
    }
    const auto folder = m_context.scratch() / ("wheels-" + util::random_hex(8));
    StubWheels stubs(install, m_context.scratch());
    while (const auto failure = pip()->download(stubs.offered_in(install), target, folder)) {
        if (std::ranges::none_of(failure->unmet, [&](const Requirement& need) {
                return describe_source(install, need, stubs);
            })) {
            throw util::Error(failure->error);
        }
    }
    std::vector<PinnedFile> files;
    for (const auto& wheel : util::entries_of(folder)) {
        const std::string filename = wheel.filename();
        const auto name = Filename::parse(filename);
        if (!name) {
            throw util::Error(fmt::format("pip downloaded {}, which is not a Python package", filename));
        }
        if (StubWheels::is_installed(name->version)) {
            continue;
        }
        // Pip does not say where it got a wheel, so its places are asked.
        auto release = release_in(install, name->project, name->version);
        release.is_source_only |= stubs.has(name->project, name->version);
        release.filename = release.is_source_only ? "" : filename;
        PinnedFile file;
        try {
            file = m_catalog.pick(release).at(0).first;
        } catch (const util::Error& error) {
            throw release.entry.where == install.entry.where ? error : error.about(release.entry.where);
        }
        if (file.path.empty() && !release.is_source_only) {
            file.path = wheel;
            file.sources.push_back(file.urls.at(0));
        }
        files.push_back(std::move(file));
    }
    return files;
}

} // namespace mirror::ecosystems::pypi
