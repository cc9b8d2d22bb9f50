#include "mirror/bundle/verify.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Verifying needs no store, so a user with no home folder can do it.
std::optional<util::Path> reachable_store(const Invocation& invocation) {
    try {
        auto root = invocation.store_root();
        return fs::exists(root) ? std::optional(std::move(root)) : std::nullopt;
    } catch (const std::exception& error) {
        print_warning("the store's trusted keys are not used: " + util::describe(error));
        return std::nullopt;
    }
}

bool is_trusted(const bundle::Reader& reader) {
    return reader.signer() && !reader.signer()->file.empty();
}

std::string describe_signature(const bundle::Reader& reader) {
    const auto& signer = reader.signer();
    if (is_trusted(reader)) {
        return fmt::format("It has a good signature by {} ({}).", signer->file.string(),
                           signer->fingerprint());
    }
    if (reader.is_signed()) {
        return fmt::format(
            "It has a signature by {}, which is not checked against any trusted key: give --trust.",
            signer ? "the key " + signer->fingerprint() : "an unknown key");
    }
    return "It is not signed.";
}

util::json::value signer_json(const bundle::Reader& reader) {
    if (!reader.signer()) {
        return nullptr;
    }
    return util::json::object{{"fingerprint", reader.signer()->fingerprint()},
                              {"trusted", is_trusted(reader)},
                              {"file", reader.signer()->file.string()}};
}

class Verify : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("BUNDLE", "", m_bundle, "The bundle", Syntax::Presence::required);
        declare_trust(syntax, m_trusted_keys);
        syntax.examples = {"mirror verify /media/usb/jittor-1.3.1.mirror"};
    }

    int run(const Invocation& invocation) override {
        const auto trust = load_trusted_keys(m_trusted_keys, reachable_store(invocation));
        ProgressDisplay progress;
        auto reader = bundle::open_to_verify(m_bundle, trust, progress);
        bundle::verify(reader, progress);
        const auto& snapshot = reader.index().snapshot;
        if (invocation.json) {
            print_json({{"bundle", m_bundle},
                        {"index_sha256", reader.digest()},
                        {"snapshot", overview_json(snapshot)},
                        {"delta", reader.index().is_delta()},
                        {"signed", reader.is_signed()},
                        {"signer", signer_json(reader)},
                        {"programs", programs_json(reader.index())}});
        } else {
            print_line(fmt::format("{} is whole: {}.", m_bundle, describe_contents(snapshot)));
            print_line(describe_signature(reader));
            if (!reader.index().programs.empty()) {
                print_line(describe_programs(reader.index()));
            }
            if (reader.index().is_delta()) {
                print_line(describe_delta(reader.index()) +
                           " Only its own bytes were checked; import checks the base and the history.");
            }
        }
        return k_exit_done;
    }

private:
    std::string m_bundle;
    util::Strings m_trusted_keys;
};

} // namespace

std::unique_ptr<Command> make_verify() {
    return std::make_unique<Verify>();
}

} // namespace mirror::tool
