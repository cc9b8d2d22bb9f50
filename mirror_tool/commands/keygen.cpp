#include "mirror/bundle/signature.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Returns the key pair's fingerprint.
std::string make_both_keys(const util::Path& private_file, const util::Path& public_file) {
    const util::Uninterrupted both_or_none;
    return bundle::generate_keys(private_file, public_file).fingerprint();
}

class Keygen : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("NAME", "", m_name, "Writes NAME.key and NAME.pub", Syntax::Presence::required);
        syntax.examples = {"mirror keygen site", "mirror pack jittor-1.3.1 --sign site.key",
                           "mirror import jittor-1.3.1.mirror --trust site.pub"};
    }

    int run(const Invocation& invocation) override {
        if (!util::Path(m_name).has_filename()) {
            throw usage_error("the key has no name", "Give one: mirror keygen site");
        }
        const auto private_file = m_name + ".key";
        const auto public_file = m_name + ".pub";
        const auto fingerprint = make_both_keys(private_file, public_file);
        if (invocation.json) {
            print_json({{"key", private_file}, {"public_key", public_file}, {"fingerprint", fingerprint}});
        } else {
            print_line(fmt::format("Wrote {0} and {1}, with the fingerprint {2}.\n"
                                   "Keep {0} secret, and give it to --sign. On the other side, give {1} to "
                                   "--trust, or put it in the store's trusted/ folder.",
                                   private_file, public_file, fingerprint));
        }
        return k_exit_done;
    }

private:
    std::string m_name;
};

} // namespace

std::unique_ptr<Command> make_keygen() {
    return std::make_unique<Keygen>();
}

} // namespace mirror::tool
