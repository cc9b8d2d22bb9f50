#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/scan/build.hpp"
#include "mirror/scan/report_json.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Scan : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "It reads CMake, Bazel, Python and shell files, and runs none of them.";
        syntax.add("FOLDER", "", m_folder, "The top of a source tree", Syntax::Presence::required);
        syntax.add("-o,--output", "MANIFEST", m_output, "Where to write the manifest [standard output]");
        syntax.add("--only", "GLOB", m_globs, "Report only what these files or folders download");
        syntax.add_flag("--build", m_is_build, "Take only what a build with default options reaches");
        syntax.add("--platform", "P", m_platforms,
                   "With --build, the platform to build for [this machine's]");
        syntax.complete_with(model::known_platforms());
        syntax.examples = {"mirror scan --build .",
                           "mirror scan mindspore -o mindspore.toml && mirror pack mindspore.toml",
                           "mirror scan . --only 'cmake/*'"};
    }

    int run(const Invocation& invocation) override {
        if (!m_platforms.empty() && !m_is_build) {
            throw usage_error("--platform needs --build", "A plain scan takes every platform.");
        }
        model::require_known(m_platforms, model::known_platforms(), "platform");
        const auto tree = scan::Tree::of_folder(m_folder);
        const auto report = m_is_build ? scan::scan_build(tree, {m_platforms, {}, m_globs})
                                       : scan::BuildReport{scan::scan_tree(tree, m_globs)};
        const auto& found = report.found;
        for (const auto& item : report.unresolved) {
            print_warning(fmt::format("{}: {}", item.where, item.what));
        }
        if (!m_output.empty() || !invocation.json) {
            util::AtomicFile output(m_output.empty() ? "-" : m_output);
            output.file().write(model::to_toml(manifest_of(report)));
            output.commit();
        }
        if (invocation.json) {
            print_json(scan::to_json(report));
        }
        print_message(fmt::format(
            "found {}, {} and {}{}{}", util::count_of(found.files.size(), "file"),
            util::count_of(found.git.size(), "repository", "repositories"),
            util::count_of(found.packages.size() + report.locks.size(), "list of requirements",
                           "lists of requirements"),
            m_is_build ? "; " + report.summary() : "",
            report.unresolved.empty() ? "" : "; look at each warning's line, and add by hand what you need"));
        return k_exit_done;
    }

private:
    model::Manifest manifest_of(const scan::Report& report) const {
        auto manifest = report.found;
        const auto folder = fs::canonical(m_folder);
        manifest.name = util::as_plain_name(folder.filename().string());
        // A lock's path is relative to the manifest.
        const auto base = fs::canonical(fs::absolute(m_output.empty() ? "-" : m_output).parent_path());
        for (const auto& lock : report.locks) {
            manifest.packages.push_back(
                {lock, ecosystems::lock_spec((folder / lock.path).lexically_relative(base))});
        }
        return manifest;
    }

    std::string m_folder;
    std::string m_output;
    util::Strings m_globs;
    bool m_is_build = false;
    util::Strings m_platforms;
};

} // namespace

std::unique_ptr<Command> make_scan() {
    return std::make_unique<Scan>();
}

} // namespace mirror::tool
