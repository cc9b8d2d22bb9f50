#include "mirror/client/env/this_machine.hpp"
#include "mirror/util/folder.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class DescribeMachine : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details =
            "Run it on the offline machine. It is short TOML, whose first lines can be typed by hand.";
        syntax.add("-o,--output", "FILE", m_output, "Where to write the profile [standard output]");
        syntax.examples = {"mirror profile -o far.toml",
                           "mirror pack . --target far.toml    # on the connected machine"};
    }

    int run(const Invocation& invocation) override {
        if (invocation.json) {
            require_stdout_for_json("profile", m_output);
        }
        const auto profile = env::describe_this_machine();
        if (!m_output.empty() || !invocation.json) {
            util::AtomicFile output(m_output.empty() ? "-" : m_output);
            output.file().write(profile.to_toml());
            output.commit();
        }
        if (invocation.json) {
            print_json({{"platform", profile.platform},
                        {"glibc", profile.glibc},
                        {"python", util::to_json(profile.python)},
                        {"cuda", profile.cuda.value_or("")},
                        {"apt_sources", util::to_json(profile.apt.lines)}});
        } else if (!m_output.empty() && !util::is_standard_output(m_output)) {
            print_message(
                fmt::format("wrote the profile. Carry it to a connected machine, and pack with --target {}",
                            util::shell_quote(m_output)));
        }
        return k_exit_done;
    }

private:
    std::string m_output;
};

} // namespace

std::unique_ptr<Command> make_profile() {
    return std::make_unique<DescribeMachine>();
}

} // namespace mirror::tool
