#include "mirror/net/tls/authority.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/store.hpp"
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
        syntax.add("--ca-cert", "FILE", m_site_certificate,
                   "Print that of the authority that `serve --ca-cert` was given instead");
        syntax.examples = {"mirror ca    # for a client to give to env --fingerprint", "mirror ca --rotate"};
    }

    int run(const Invocation& invocation) override {
        if (m_rotate && !m_site_certificate.empty()) {
            throw usage_error("--rotate replaces only the store's own authority", "Leave out --ca-cert.");
        }
        const auto file =
            m_site_certificate.empty() ? own_certificate(invocation) : util::Path(m_site_certificate);
        const auto chain = tls::certificates_in(util::read_file(file));
        if (chain.empty()) {
            throw util::Error(file.string() + " holds no certificate", "Give one in PEM form.");
        }
        const auto fingerprint = tls::fingerprint(chain.back());
        if (invocation.json) {
            print_json({{"fingerprint", fingerprint}, {"certificate", file.string()}});
        } else {
            print_line(fingerprint);
        }
        return k_exit_done;
    }

private:
    util::Path own_certificate(const Invocation& invocation) const {
        const auto store = invocation.open_store();
        if (m_rotate) {
            store::discard_authority(store.layout);
        }
        store::require_lasting_authority(store.layout);
        store::load_authority(store.layout);
        if (m_rotate) {
            print_message("made a new authority. Send a running daemon SIGHUP, and set each client up again");
        }
        return store::authority_certificate(store.layout);
    }

    std::string m_site_certificate;
    bool m_rotate = false;
};

} // namespace

std::unique_ptr<Command> make_ca() {
    return std::make_unique<Ca>();
}

} // namespace mirror::tool
