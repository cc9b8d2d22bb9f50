#include "daemon/authority.hpp"
#include "mirror/store/store.hpp"
#include "mirror/tls/authority.hpp"
#include "mirror/tls/certificates.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

namespace mirror::tool {
namespace {

class Ca : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_flag("--rotate", m_rotate,
                        "Replace the authority with a new one, as after its key has leaked");
        syntax.add_json_flag(m_json);
        syntax.add_examples(
            {"mirror ca    # then, on a client: mirror env --server URL --fingerprint FINGERPRINT"});
    }

    int run(const Invocation& invocation) override {
        const store::Store store(invocation.store_root());
        if (m_rotate) {
            daemon::discard_own_authority(store.layout);
        }
        const auto fingerprint = tls::fingerprint(daemon::load_own_authority(store.layout)->certificate());
        if (m_rotate) {
            print_message("made a new authority. Send a running daemon SIGHUP, and set each client up again");
        }
        if (m_json) {
            print_json({{"fingerprint", fingerprint},
                        {"certificate", (store.layout.authority() / "ca.pem").string()}});
        } else {
            print_line(fingerprint);
        }
        return k_exit_done;
    }

private:
    bool m_rotate = false;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_ca() {
    return std::make_unique<Ca>();
}

} // namespace mirror::tool
