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
        syntax.add_json_flag(m_json);
        syntax.add_examples(
            {"mirror ca    # then, on a client: mirror env --server URL --fingerprint FINGERPRINT"});
    }

    int run(const Invocation& invocation) override {
        const store::Store store(invocation.store_root());
        const auto folder = daemon::authority_folder(store.layout);
        const auto fingerprint = tls::fingerprint(tls::Authority(folder).certificate());
        if (m_json) {
            print_json({{"fingerprint", fingerprint}, {"certificate", (folder / "ca.pem").string()}});
        } else {
            print_line(fingerprint);
        }
        return k_exit_done;
    }

private:
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_ca() {
    return std::make_unique<Ca>();
}

} // namespace mirror::tool
