#include "solver.hpp"

#include "mirror/util/folder.hpp"
#include "project.hpp"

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

std::string Solver::packers_python() {
    const std::scoped_lock lock(m_mutex);
    if (!m_python) {
        const auto environment = util::Environment::current();
        const auto said =
            environment.find_program("python3") ? util::run({{"python3", "-V"}, environment}).output : "";
        m_python = minor_version_of(util::trim(util::cut(said, " ").after));
    }
    return *m_python;
}

util::Url Solver::default_index() {
    const std::scoped_lock lock(m_mutex);
    auto& index = m_default_index;
    index = !index && pip() ? pip()->configured_places().index : index;
    index = !index && uv() ? uv()->default_index() : index;
    index = !index && pip() ? pip()->built_in_index() : index;
    if (!index) {
        throw util::Error(
            pip() ? "pip does not name an http or https index" : "pip is not on PATH, and nor is uv",
            "One of them must say which index is yours. Install it (apt install python3-pip), or "
            "name the index.");
    }
    return *index;
}

void Solver::complete(Scope& scope, bool is_solved) {
    auto& places = scope.places;
    if (!places.index) {
        places.index = default_index();
        if (scope.entry.anonymous) { // The query may hold the user's token.
            places.index->query.clear();
        }
    }
    if (is_solved && !scope.entry.anonymous && pip()) {
        const auto more = pip()->configured_places();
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
    util::Activity activity(m_context.progress,
                            fmt::format("{}, resolving for {}", uv() ? "uv" : "pip", target.describe()));
    Solution solution;
    try {
        if (uv()) {
            solution.releases = solve_with_uv(install, provided);
        } else {
            solution.files = solve_with_pip(install);
        }
    } catch (const util::Error&) {
        m_context.diagnose(m_context.rewritten(install.places.index.value(), install.entry.anonymous),
                           install.entry.anonymous);
        throw;
    }
    activity.set_result(uv() ? util::count_of(solution.releases.size(), "package")
                             : util::count_of(solution.files.size(), "wheel"));
    return solution;
}

util::Strings Solver::requirements_of(const Release& release) {
    const auto source = m_catalog.pick(release).at(0).first;
    const auto project = Project::of_archive(source.package->filename, m_context.fetch(source));
    if (project.has_dynamic_requirements) {
        m_context.progress.warn(
            fmt::format("{}: only the code of {} knows what it requires, so that may be missed; "
                        "add it to the requirements",
                        release.entry.where, source.package->filename));
    }
    util::Strings requirements;
    for (const auto& text : project.requirements) {
        // Uv would fetch and run whatever a URL here names.
        if (const auto need = Requirement::parse(text); need && need->location.empty()) {
            requirements.push_back(need->str() +
                                   (need->marker.empty() ? "" : " ; " + util::as_valid_utf8(need->marker)));
        }
    }
    return requirements;
}

std::vector<Release> Solver::solve_with_uv(const Install& install, const util::Strings& provided) {
    const auto read_requirements = [&](const Uv::Pin& pin) {
        auto release = release_in(install, pin.first, pin.second);
        release.is_source_only = true;
        return requirements_of(release);
    };
    std::vector<Release> releases;
    for (const auto& [project, version] :
         uv()->solve(install, install.targets.at(0), provided, read_requirements)) {
        releases.push_back(release_in(install, project, version));
    }
    return releases;
}

std::vector<PinnedFile> Solver::solve_with_pip(const Install& install) {
    const auto& target = install.targets.at(0);
    const Target own = {own_platform(), pip()->python_version()};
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
    pip()->download(install, target, folder);
    std::vector<PinnedFile> files;
    for (const auto& wheel : util::entries_of(folder)) {
        const std::string filename = wheel.filename();
        const auto name = Filename::parse(filename);
        if (!name) {
            throw util::Error(fmt::format("pip downloaded {}, which is not a Python package", filename));
        }
        // Pip does not say where it got a wheel, so its places are asked.
        auto release = release_in(install, name->project, name->version);
        release.filename = release.is_source_only ? "" : filename;
        auto file = m_catalog.pick(release).at(0).first;
        if (file.path.empty() && !release.is_source_only) {
            file.path = wheel;
            file.sources.push_back(file.urls.at(0));
        }
        files.push_back(std::move(file));
    }
    return files;
}

} // namespace mirror::ecosystems::pypi
