#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_loader.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/text.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Manifests : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_name, "The one to print as TOML");
        syntax.complete_with(builtin_names());
        syntax.examples = {"mirror manifests", "mirror manifests jittor-1.3.1 > my-jittor.toml"};
    }

    int run(const Invocation& invocation) override {
        util::json::array manifests;
        std::vector<util::Strings> rows;
        for (const auto& [name, text] : model::builtin_manifests()) {
            if (m_name.empty() || m_name == name) {
                const auto manifest =
                    model::parse_manifest(text, name, ecosystems::package_tables()).manifest;
                const auto groups = manifest.groups();
                manifests.push_back(util::json::object{{"name", name},
                                                       {"description", manifest.description},
                                                       {"groups", util::to_json(groups)},
                                                       {"toml", text}});
                rows.push_back({name, manifest.description});
                if (!groups.empty()) {
                    rows.push_back({"", "groups: " + util::join(groups, ", ")});
                }
            }
        }
        if (manifests.empty()) {
            throw util::Error(fmt::format("there is no built-in manifest named \"{}\"{}", m_name,
                                          util::did_you_mean(m_name, builtin_names())),
                              "`mirror manifests` lists them.");
        }
        if (invocation.json) {
            print_json({{"manifests", manifests}});
        } else if (m_name.empty()) {
            print_table(rows);
        } else {
            print_bytes(model::builtin_manifests().at(m_name));
        }
        return k_exit_done;
    }

private:
    std::string m_name;
};

} // namespace

std::unique_ptr<Command> make_manifests() {
    return std::make_unique<Manifests>();
}

} // namespace mirror::tool
