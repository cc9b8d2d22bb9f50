#include "solver.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/process.hpp"
#include "mirror/util/toml.hpp"
#include "package.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::conda {
namespace {

/// Conda is often only a shell function, which leaves the program's path in a variable.
util::Path find_solver() {
    const auto user = util::Environment::current();
    for (const auto& name : {std::string("micromamba"), user.get("MAMBA_EXE"), std::string("conda"),
                             user.get("CONDA_EXE"), std::string("mamba")}) {
        if (const auto program = name.empty() ? std::nullopt : user.find_program(name);
            program && fs::exists(*program)) {
            return *program;
        }
    }
    throw util::Error(
        "neither micromamba nor conda is on PATH",
        "Install micromamba (https://mamba.readthedocs.io/), which is one file and needs no root. "
        "Or pack a lock file, which needs no solver.");
}

/// A solver takes a leading dash for an option, and would open a path.
void require_plain(const std::string& text, bool is_channel, model::Access access) {
    const bool is_remote = is_channel && util::Url::parse_http(text);
    const bool is_local = text.find_first_of("./~") == 0 || util::contains(text, "..") ||
                          util::contains(text, "file:") || util::contains(text, "$") ||
                          text.ends_with(".conda") || text.ends_with(".tar.bz2");
    if (text.starts_with('-') ||
        (access != model::Access::user && !is_remote && (is_local || util::contains(text, "://")))) {
        throw util::Error(
            fmt::format("\"{}\" is not a {}", address::redact_text(text),
                        is_channel ? "channel's name or URL" : "package's name with an optional version"));
    }
}

/// Tells the solver of the target's virtual packages, and hides this machine's state from it.
util::Environment solver_environment(const model::Entry& entry, const std::string& platform,
                                     PackContext& context) {
    auto environment = context.environment(entry.access);
    // Conda reports in full only what it would have to download.
    environment.set("CONDA_PKGS_DIRS", (context.scratch() / "conda-packages").string());
    environment.set("CONDA_SUBDIR", subdir_of(platform));
    environment.set_default("MAMBA_SSL_VERIFY", chosen_roots());
    environment.set_default("REQUESTS_CA_BUNDLE", chosen_roots());
    // Or it might choose builds for this very processor.
    environment.set_default("CONDA_OVERRIDE_ARCHSPEC", std::string(util::cut(platform, "-").after));
    if (platform.starts_with("windows")) {
        environment.set_default("CONDA_OVERRIDE_WIN", "10");
    }
    if (const auto& target = context.target; target.platform == platform) {
        environment.set("CONDA_OVERRIDE_CUDA", target.cuda.value_or(""));
        if (!target.glibc.empty()) {
            environment.set("CONDA_OVERRIDE_GLIBC", target.glibc);
        }
    }
    return environment;
}

/// A solver may print warnings before its report.
util::json::object parse_report(std::string_view output) {
    const auto start = output.starts_with('{') ? 0 : output.find("\n{");
    try {
        return util::parse_json_object(output.substr(std::min(start, output.size())));
    } catch (const util::Error&) {
        return {};
    }
}

std::string failure_reason(const util::JsonFields& report, const util::Outcome& outcome) {
    auto reasons = report.has_string("message") ? util::Strings{report.string("message")} : util::Strings();
    for (const auto& line : report.objects("log_history")) {
        if (line.string("level") != "warning" || !report.has("solver_problems")) {
            util::add_once(reasons, line.string("message"));
        }
    }
    reasons = reasons.empty() ? report.strings("solver_problems") : reasons;
    return address::redact_text(util::trim(reasons.empty() ? outcome.errors : util::join(reasons, "\n")));
}

/// Without a login, or conda's /t/TOKEN/, which a solver may drop or replace with stars.
std::string without_token(const util::Url& url) {
    const auto text = address::without_secrets(url).str();
    const auto around = util::cut(text, "/t/");
    return around.found ? fmt::format("{}/{}", around.before, util::cut(around.after, "/").after) : text;
}

/// The URL as clients will ask for it: before any rewrite, and with its login.
std::string original_url(const std::string& reported, const CondaSpec& spec, model::Access access,
                         const PackContext& context) {
    const auto url = util::Url::parse_http(reported);
    for (const auto& text : url ? spec.channels : util::Strings()) {
        if (auto channel = util::Url::parse_http(text)) {
            channel->path += channel->path.ends_with('/') ? "" : "/";
            const auto bare = without_token(*url);
            const auto prefix = without_token(context.rewritten(*channel, access));
            if (bare.starts_with(prefix)) {
                return channel->str_with_user_info() + bare.substr(prefix.size());
            }
        }
    }
    if (util::contains(reported, "***")) {
        throw util::Error(
            fmt::format("the solver hides the login for {}", reported),
            "List that channel by its whole URL, with ${NAME} for the secret, or solve with conda.");
    }
    return reported;
}

util::Strings solver_arguments(const util::Path& program, const CondaSpec& spec, model::Access access,
                               PackContext& context) {
    util::Strings arguments = {program, "create",   "--dry-run", "--json",
                               "--yes", "--no-pin", "--prefix",  context.scratch() / "conda-environment"};
    if (program.filename().string().starts_with("conda")) {
        arguments.insert(arguments.end(), {"--no-default-packages", "--quiet"});
    } else if (access == model::Access::anonymous) {
        arguments.emplace_back("--no-rc");
    }
    if (!spec.channels.empty() && !spec.has_default_channels) {
        arguments.emplace_back("--override-channels");
    }
    for (auto channel : spec.channels) {
        require_plain(channel, true, access);
        if (auto url = util::Url::parse_http(channel)) {
            url->path += url->path.ends_with('/') ? "" : "/";
            const auto source = context.rewritten(*url, access);
            channel = access == model::Access::anonymous ? source.str() : source.str_with_user_info();
        }
        arguments.insert(arguments.end(), {"--channel", channel});
    }
    for (const auto& text : spec.specs) {
        require_plain(text, false, access);
        arguments.push_back(text);
    }
    return arguments;
}

} // namespace

std::shared_ptr<const model::PackageSpec> CondaSpec::read(const util::TomlTable& table) {
    auto spec = std::make_shared<CondaSpec>();
    spec->specs = table.strings("specs");
    spec->channels = table.strings("channels");
    std::erase(spec->channels, "nodefaults");
    if (spec->specs.empty()) {
        throw table.error("specs", "this entry has no specs", "Add specs = [\"NAME\"].");
    }
    return spec;
}

std::string CondaSpec::to_toml() const {
    return model::toml_line("specs", specs) + model::toml_line("channels", channels);
}

std::vector<PinnedFile> solve(CondaSpec spec, const model::Entry& entry, const std::string& platform,
                              PackContext& context) {
    const auto program = find_solver();
    for (auto& channel : spec.channels) {
        channel = entry.is_anonymous() ? channel : with_variables(channel, entry.where, entry.access);
    }
    util::Activity activity(context.progress,
                            fmt::format("{}, solving for {}", program.filename().string(), platform));
    const auto outcome = util::run({solver_arguments(program, spec, entry.access, context),
                                    solver_environment(entry, platform, context)},
                                   {.stop = context.jobs.stop_token()});
    const auto report = parse_report(outcome.output);
    const util::JsonFields fields(report);
    if (outcome.status != 0 || !fields.has("actions")) {
        throw util::Error(
            fmt::format("{} failed for {}: {}", program.filename().string(), platform,
                        failure_reason(fields, outcome)),
            "Check the specs, the channels and your network. Builds for CUDA or a newer glibc need a "
            "--target that has it.");
    }
    const auto actions = fields.object("actions");
    const auto records = actions.objects("FETCH");
    if (records.size() != actions.objects("LINK").size()) {
        throw util::Error(
            fmt::format("{} did not say where each package comes from", program.filename().string()),
            "Use channels on a server, and no pkgs_dirs that is marked #!final.");
    }
    std::vector<PinnedFile> files;
    for (std::size_t i = 0; i < records.size(); ++i) {
        const auto& record = records[i];
        auto& file = files.emplace_back(
            pin_package(entry, original_url(record.string("url"), spec, entry.access, context),
                        record.string("sha256"), record.string("md5")));
        file.size = record.number("size");
        if (file.package) {
            apply_patches(*file.package, report.at("actions").at("FETCH").at(i).as_object());
        }
    }
    activity.set_result(util::count_of(files.size(), "package"));
    return files;
}

std::string note_python(const std::vector<PinnedFile>& packages, const std::string& platform,
                        PackContext& context) {
    for (const auto& file : packages) {
        if (const auto package = PackageUrl::parse(file.urls.at(0)); package && package->name == "python") {
            if (auto version = minor_version_of(package->version); !version.empty()) {
                util::add_once(context.packed_pythons[platform], version);
                return version;
            }
        }
    }
    return {};
}

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    std::vector<PinnedFile> files;
    for (const auto& entry : entries) {
        const auto& spec = dynamic_cast<const CondaSpec&>(*entry.spec);
        for (const auto& platform : platforms_of(entry)) {
            context.attempt(entry, address::redact_text(util::join(spec.specs, ", ")), [&] {
                auto packages = solve(spec, entry, platform, context);
                note_python(packages, platform, context);
                std::ranges::move(packages, std::back_inserter(files));
            });
        }
    }
    return files;
}

} // namespace mirror::ecosystems::conda
