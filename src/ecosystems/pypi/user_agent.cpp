#include "mirror/ecosystems/pypi/user_agent.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"

namespace mirror::ecosystems::pypi {

Target target_of_client(std::string_view user_agent) {
    Target target;
    try {
        const auto object = util::parse_json_object(util::cut(user_agent, " ").after);
        const util::JsonFields fields(object);
        const auto whole = fields.string("python");
        const auto version = whole.substr(0, whole.find('.', whole.find('.') + 1));
        target.python = is_python_version(version) ? version : "";

        const auto system = fields.object("system").string("name");
        const auto cpu = util::to_lower(fields.string("cpu"));
        if (system == "Linux" && (cpu == "x86_64" || cpu == "aarch64")) {
            target.platform = "linux-" + cpu;
        } else if (system == "Windows" && (cpu == "amd64" || cpu == "x86_64")) {
            target.platform = "windows-x86_64";
        }
    } catch (const util::Error&) {
        return target; // Another client.
    }
    return target;
}

} // namespace mirror::ecosystems::pypi
