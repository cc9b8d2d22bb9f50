#include "mirror/address/secrets.hpp"
#include "mirror/bundle/reader.hpp"
#include "mirror/report/difference_report.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Programs are no part of a snapshot, but whoever approves a bundle must know of a new one.
void warn_of_new_programs(const bundle::Index& before, const bundle::Index& after) {
    for (const auto& program : after.programs) {
        if (std::ranges::count(before.programs, program.sha256, &bundle::Program::sha256) == 0) {
            print_warning(fmt::format("only the new one carries the program {} with the SHA-256 {}",
                                      util::printable(program.name), program.sha256));
        }
    }
}

void print_difference(const report::Difference& difference) {
    for (const auto& section : report::sections_of(difference)) {
        print_bytes(
            paint(section.is_alarming ? Tone::warning : Tone::heading, section.heading, Stream::output));
        print_line("\n  " + util::join(section.lines, "\n  ") + '\n');
    }
    print_line(difference.is_empty() ? "Nothing differs." : report::summary_of(difference) + '.');
}

class Diff : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "It reads only their indexes, and exits 0 whether or not they differ.";
        syntax.add("OLD", "", m_old, "A bundle, or a snapshot in the store", Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::files);
        syntax.add("NEW", "", m_new, "The bundle or snapshot to compare it with", Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::files);
        m_bucket.declare(syntax);
        syntax.examples = {"mirror diff lab-march.mirror lab-april.mirror",
                           "mirror diff lab /media/usb/lab.mirror  # what an import would change"};
    }

    int run(const Invocation& invocation) override {
        const auto before = read_side(m_old, invocation);
        const auto after = read_side(m_new, invocation);
        const report::Difference difference(before.snapshot, after.snapshot);
        warn_of_new_programs(before, after);
        if (invocation.json) {
            print_json(report::difference_json(difference));
        } else {
            print_difference(difference);
        }
        return k_exit_done;
    }

private:
    /// A bundle wins over a snapshot of its name. Another file does not, as a snapshot is often named after
    /// one.
    bundle::Index read_side(const std::string& name, const Invocation& invocation) const {
        const bool is_file = fs::exists(name) ? !fs::is_directory(name) : fs::exists(name + ".001");
        try {
            if (is_file || !util::is_plain_name(name) || name.ends_with(".mirror")) {
                return bundle::Reader(name, {}, bundle::Parts::first).index();
            }
        } catch (const util::Error&) {
            if (!may_be_snapshot(name, invocation)) {
                throw;
            }
        }
        if (!may_be_snapshot(name, invocation)) {
            throw util::Error(
                fmt::format("\"{}\" is neither a bundle nor a snapshot in the store{}",
                            address::redact_text(name),
                            util::did_you_mean(name, store::peek_slots(invocation.store_root()))),
                "Check the path, or see the snapshots with `mirror list`.");
        }
        Location location(invocation, m_bucket);
        location.synced_store();
        return {location.snapshot(name), {}, {}};
    }

    bool may_be_snapshot(const std::string& name, const Invocation& invocation) const {
        if (!util::is_plain_name(name)) {
            return false;
        }
        return m_bucket.url().empty() ? util::has(store::peek_slots(invocation.store_root()), name)
                                      : !name.ends_with(".mirror");
    }

    std::string m_old;
    std::string m_new;
    BucketOption m_bucket;
};

} // namespace

std::unique_ptr<Command> make_diff() {
    return std::make_unique<Diff>();
}

} // namespace mirror::tool
