#include "index.hpp"
#include "locks.hpp"
#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems {
namespace pypi {
namespace {

std::optional<model::Purl> purl(const model::File& file, const util::Url& url) {
    const auto& package = file.package;
    // Pip goes by the file's name, whatever project a bundle lists it under.
    const auto filename = package ? package->filename : url.filename();
    const auto name = Filename::parse(filename);
    if (!name || (package ? package->ecosystem != k_name : !name->is_wheel() || !file.is_content())) {
        return std::nullopt;
    }
    return model::Purl{"pypi", {}, name->project, util::to_lower(name->version), {{"file_name", filename}}};
}

ClientTarget client_target(const http::Headers& request) {
    const auto target = target_of_client(request.get("User-Agent"));
    return {target.platform, target.python};
}

std::shared_ptr<const model::PackageSpec> follow_up(const model::Miss& miss) {
    const auto wanted = Requirement::parse(miss.detail);
    if (!wanted || !util::is_word(wanted->project, "-") || !util::is_alnum(wanted->project.back()) ||
        !util::is_word(miss.detail, "-_.+!=") || !wanted->location.empty() ||
        (!wanted->specifiers.empty() && !wanted->pinned_version())) {
        return nullptr;
    }
    auto spec = std::make_shared<PipSpec>();
    spec->requirements = {wanted->str()};
    if (!miss.own_index) {
        spec->places.index = index_of(util::Url::parse_http(miss.url).value());
    }
    if (is_minor_version(miss.runtime)) {
        spec->python = {miss.runtime};
    }
    return spec;
}

util::Strings companions(const std::string& path) {
    std::string_view wheel = path;
    return util::consume_suffix(wheel, ".metadata") && is_wheel(wheel) ? util::Strings{std::string(wheel)}
                                                                       : util::Strings();
}

/// Uv asks GitHub for a git dependency's metadata, and clones the repository if it gets none.
bool is_probe(const util::Url& url) {
    const UrlPath path(url);
    return url.host == "raw.githubusercontent.com" && path.from_end(0) == "pyproject.toml" &&
           path.segments.size() > 3 && util::is_lower_hex(path.segments[2], 40);
}

using Rank = LockFormat::Rank;

constexpr std::array k_locks = {
    LockFormat{.usual_names = "uv.lock",
               .other_names = "*uv*.lock *.py.lock",
               .covers = "python",
               .resolve = resolve_uv_lock,
               .may_read = lock_may_read},
    LockFormat{.usual_names = "pylock.toml pylock.*.toml",
               .covers = "python",
               .resolve = resolve_pylock,
               .may_read = lock_may_read},
    LockFormat{.usual_names = "poetry.lock",
               .other_names = "*poetry*.lock",
               .covers = "python",
               .resolve = resolve_poetry_lock,
               .may_read = lock_may_read},
    LockFormat{.usual_names = "requirements.txt",
               .other_names = "*.txt *.in *requirements*.lock",
               .covers = "python",
               .rank = Rank::requirements,
               .resolve = resolve_requirements_file},
    LockFormat{.usual_names = "pyproject.toml setup.py",
               .covers = "python",
               .rank = Rank::project,
               .resolve = resolve_project},
};

} // namespace
} // namespace pypi

extern constinit const Ecosystem k_pypi = {
    .name = pypi::k_name,
    .title = "Python",
    .entry = {pypi::PipSpec::k_table, pypi::PipSpec::k_keys, pypi::PipSpec::read},
    .resolve = pypi::resolve,
    .locks = pypi::k_locks,
    .immutable_globs = {"*.whl", "*.whl.metadata", "*/packages/[0-9a-f][0-9a-f]/[0-9a-f][0-9a-f]/*"},
    .index_globs = {"*/simple/*/", "*/+simple/*/"},
    .is_index = pypi::is_project_page,
    .probe_globs = {"*/simple/pip/", "*/pypi/pip/json"}, // Pip's check for a newer pip.
    .is_probe = pypi::is_probe,
    .identify = pypi::identify,
    .purl = pypi::purl,
    .index_path = "/simple/NAME/",
    .answer = pypi::answer,
    .relink = pypi::relink_page,
    .match_index = pypi::match_index,
    .read_index = pypi::read_index,
    .client_target = pypi::client_target,
    .follow_up = pypi::follow_up,
    .companions = pypi::companions,
};

} // namespace mirror::ecosystems
