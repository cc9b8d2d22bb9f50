#include "mirror_tool/manual/completions.hpp"
#include "mirror/store/store.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

namespace mirror::tool {
namespace {

void print_snapshot_names(const util::Path& root) {
    if (!store::is_store(root)) { // Pressing Tab must not make a store.
        return;
    }
    store::Store store(root,
                       [](const util::Error&) {}); // A warning would garble the line that is being typed.
    for (const auto& slot : store.index.slots()) {
        if (!store::is_unpacked(slot)) {
            print_line(slot);
        }
    }
}

class Completions : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_choice("SHELL", m_shell, {"bash", "zsh", "fish"}, "bash, zsh or fish");
        syntax.add_flag("--snapshots", m_snapshots, "Print the snapshots' names instead, as the scripts ask");
        syntax.add_examples({"source <(mirror completions bash)  # in ~/.bashrc",
                             "source <(mirror completions zsh)   # in ~/.zshrc, after compinit",
                             "mirror completions fish > ~/.config/fish/completions/mirror.fish"});
    }

    int run(const Invocation& invocation) override {
        if (m_snapshots) {
            print_snapshot_names(invocation.store_root());
            return k_exit_done;
        }
        if (m_shell.empty()) {
            throw util::Error("`mirror completions` needs SHELL", "Choose from: bash, zsh, fish.",
                              util::Error::Kind::usage);
        }
        const Catalog catalog;
        print_bytes(m_shell == "bash"  ? bash_completions(catalog)
                    : m_shell == "zsh" ? zsh_completions(catalog)
                                       : fish_completions(catalog));
        return k_exit_done;
    }

private:
    std::string m_shell;
    bool m_snapshots = false;
};

} // namespace

std::unique_ptr<Command> make_completions() {
    return std::make_unique<Completions>();
}

} // namespace mirror::tool
