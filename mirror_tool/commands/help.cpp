#include "mirror_tool/manual/help.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

namespace mirror::tool {
namespace {

class Help : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("COMMAND", "", m_name, "The one to explain");
        syntax.offer(command_names());
        syntax.add_examples({"mirror help", "mirror help pack"});
    }

    int run(const Invocation& /*invocation*/) override {
        const Catalog catalog;
        print_bytes(m_name.empty() ? overview(catalog) : help_for(catalog.find(m_name)));
        return k_exit_done;
    }

private:
    std::string m_name;
};

} // namespace

std::unique_ptr<Command> make_help() {
    return std::make_unique<Help>();
}

} // namespace mirror::tool
