#include "mirror/store/bucket/garbage.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/freeing.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Gc : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details =
            "It evicts nothing from the cache, and waits for any pack, import or export. In a bucket, "
            "it marks what is not needed, and a run after the grace period deletes that.";
        m_bucket.declare(syntax);
        syntax.add("--grace", "TIME", m_grace,
                   "How long a bucket keeps what is marked, for its readers [24h]");
        syntax.examples = {"mirror gc", "mirror gc --bucket s3://lab/mirror --grace 1h"};
    }

    int run(const Invocation& invocation) override {
        if (!m_bucket.url().empty()) {
            collect_in_bucket(invocation);
            return k_exit_done;
        }
        if (m_grace) {
            throw usage_error("--grace is only for a bucket", "Add --bucket, or leave it out.");
        }
        free_space_in_store(invocation, [&](store::Store& store) {
            report(collect_and_warn(store, store::Downloads::discard), 0, invocation.json);
        });
        return k_exit_done;
    }

private:
    void collect_in_bucket(const Invocation& invocation) const {
        const auto grace = util::parse_duration(grace_text());
        if (!grace) {
            throw usage_error(fmt::format("--grace: \"{}\" is not a time", grace_text()),
                              "Write it as 0, 30m, 24h or 7d.");
        }
        const auto collected = bucket::collect_garbage(*Location(invocation, m_bucket).replica, *grace);
        report({collected.freed_bytes, {}}, collected.marked_bytes, invocation.json);
    }

    void report(const Freed& freed, std::uint64_t marked_bytes, bool json) const {
        if (json) {
            print_json({{"freed_bytes", freed.bytes},
                        {"marked_bytes", marked_bytes},
                        {"warnings", util::to_json(freed.warnings)}});
            return;
        }
        print_line(fmt::format("Freed {}.", util::human_size(freed.bytes)));
        if (marked_bytes > 0) {
            print_line(fmt::format("Another {} is marked, and gc frees that once it has been marked for {}.",
                                   util::human_size(marked_bytes), grace_text()));
        }
    }

    std::string grace_text() const { return m_grace.value_or("24h"); }

    BucketOption m_bucket;
    std::optional<std::string> m_grace;
};

} // namespace

std::unique_ptr<Command> make_gc() {
    return std::make_unique<Gc>();
}

} // namespace mirror::tool
