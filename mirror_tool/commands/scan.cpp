#include "mirror/scan/scan.hpp"
#include "mirror/model/manifest_toml.hpp"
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
        syntax.examples = {"mirror scan mindspore -o mindspore.toml && mirror pack mindspore.toml",
                           "mirror scan . --only 'cmake/*'"};
    }

    int run(const Invocation& invocation) override {
        auto report = scan::scan_tree(scan::Tree::of_folder(m_folder), m_globs);
        auto& found = report.found;
        found.name = util::as_plain_name(fs::canonical(m_folder).filename().string());
        for (const auto& item : report.unresolved) {
            print_warning(fmt::format("{}: {}", item.where, item.what));
        }
        if (!m_output.empty() || !invocation.json) {
            util::AtomicFile output(m_output.empty() ? "-" : m_output);
            output.file().write(model::to_toml(found));
            output.commit();
        }
        if (invocation.json) {
            print_json(scan::to_json(report));
        }
        print_message(fmt::format(
            "found {}, {} and {}{}", util::count_of(found.files.size(), "file"),
            util::count_of(found.git.size(), "repository", "repositories"),
            util::count_of(found.packages.size(), "list of requirements", "lists of requirements"),
            report.unresolved.empty() ? "" : "; look at each warning's line, and add by hand what you need"));
        return k_exit_done;
    }

private:
    std::string m_folder;
    std::string m_output;
    util::Strings m_globs;
};

} // namespace

std::unique_ptr<Command> make_scan() {
    return std::make_unique<Scan>();
}

} // namespace mirror::tool
