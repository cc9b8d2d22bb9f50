#include "mirror/store/bucket/check.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/repair.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

namespace mirror::tool {
namespace {

/// In the order of Damage::Part.
constexpr std::array k_part_names = {"index",      "description", "snapshot",    "file",
                                     "repository", "cache_index", "cache_entry", "cached_repository",
                                     "authority",  "trusted_keys"};

util::json::object to_json(const store::CheckReport& report, const std::vector<store::Repair>& repairs) {
    util::json::array damage;
    for (const auto& item : report.damage) {
        damage.push_back(util::json::object{{"url", item.url},
                                            {"snapshot", item.snapshot},
                                            {"problem", item.problem},
                                            {"part", k_part_names.at(static_cast<std::size_t>(item.part))},
                                            {"mirrors", util::to_json(item.mirrors)},
                                            {"remedy", item.remedy}});
    }
    util::json::array repaired;
    for (const auto& item : repairs) {
        repaired.push_back(
            util::json::object{{"url", item.url}, {"snapshot", item.snapshot}, {"action", item.action}});
    }
    const auto& cache = report.cache;
    return {{"ok", report.damage.empty()},
            {"snapshots", report.snapshots},
            {"files", report.files},
            {"repositories", report.repositories},
            {"damage", damage},
            {"leftover_bytes", report.leftover_bytes},
            {"cache", util::json::object{{"repositories", cache.repositories},
                                         {"responses", cache.entries},
                                         {"bytes", cache.bytes}}},
            {"repaired", repaired}};
}

void print_report(const store::CheckReport& report) {
    for (const auto& item : report.damage) {
        print_labelled(Tone::error,
                       "Damaged:", fmt::format("{} (in {}): {}", item.url, item.snapshot, item.problem));
        for (const auto& url : item.mirrors) {
            print_line("    also served as " + url);
        }
    }
    if (!report.damage.empty() && report.damage[0].part == store::Damage::Part::index) {
        print_line("The content cannot be checked without the index.");
        return;
    }
    print_line(fmt::format("Checked {} with {} and {}{}{}.", util::count_of(report.snapshots, "snapshot"),
                           util::count_of(report.files, "file"),
                           util::count_of(report.repositories, "repository", "repositories"),
                           report.cache.bytes > 0 ? ", and the cache" : "",
                           report.damage.empty() ? ": all sound" : ""));
    if (report.leftover_bytes > 0) {
        print_line(fmt::format("Harmless leftovers take {}; `mirror gc` frees them.",
                               util::human_size(report.leftover_bytes)));
    }
}

util::Error damage_error(const std::vector<store::Damage>& damage, std::string_view thing) {
    util::Strings remedies;
    for (const auto& item : damage) {
        util::add_once(remedies, item.remedy);
    }
    return util::Error(fmt::format("the {} is damaged in {}", thing, util::count_of(damage.size(), "place")),
                       util::join(remedies, "\n  "));
}

/// A damaged key is reported but never removed, since removing it could turn signature checks off.
std::optional<store::Damage> inspect_trusted_keys(const util::Path& root) {
    const auto folder = store::trusted_keys_folder(root);
    try {
        bundle::load_trust({}, folder);
    } catch (const util::Error& error) {
        return store::Damage{store::Damage::Part::trusted_keys, folder, store::Damage::k_store, error.what(),
                             "Copy that public key into trusted/ again."};
    }
    return std::nullopt;
}

class Check : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "It names each damaged URL and the remedy, and then exits 1.";
        syntax.add_flag("--deep", m_deep, "Read every byte, not only sizes and histories");
        syntax.add_flag("--repair", m_repair,
                        "Read every byte, rebuild a damaged index, and stop serving what is damaged");
        m_bucket.declare(syntax);
        syntax.examples = {"mirror check --deep", "mirror check --repair"};
    }

    int run(const Invocation& invocation) override {
        const auto root = fs::weakly_canonical(fs::absolute(invocation.store_root()));
        auto report = examine(invocation, root);
        if (const auto damage = inspect_trusted_keys(root)) {
            report.damage.push_back(*damage);
        }
        if (invocation.json) {
            print_json(to_json(report, m_repairs));
        } else {
            print_report(report);
        }
        if (!report.damage.empty()) {
            throw damage_error(report.damage, m_bucket.url().empty() ? "store" : "bucket");
        }
        return k_exit_done;
    }

private:
    store::CheckReport examine(const Invocation& invocation, const util::Path& root) {
        const auto depth = m_deep ? store::Check::digest : store::Check::size;
        const auto events = repair_events(invocation.json);
        if (m_bucket.url().empty()) {
            return m_repair ? store::repair(root, events) : store::check(root, depth, warn_of);
        }
        const Location location(invocation, m_bucket);
        return m_repair ? bucket::repair(*location.replica, events) : bucket::check(*location.replica, depth);
    }

    store::RepairEvents repair_events(bool json) {
        // Print each repair as it happens, since reading a large store takes long.
        const auto note = [this, json](const store::Repair& item) {
            m_repairs.push_back(item);
            if (!json) {
                print_labelled(Tone::good, "Repair:",
                               fmt::format("{} (in {}): {}", item.url, item.snapshot, item.action));
            }
        };
        return {note, [] { print_message("waiting for a pack, import or export to end"); }, warn_of};
    }

    BucketOption m_bucket;
    bool m_deep = false;
    bool m_repair = false;
    std::vector<store::Repair> m_repairs;
};

} // namespace

std::unique_ptr<Command> make_check() {
    return std::make_unique<Check>();
}

} // namespace mirror::tool
