#include "bundle_output.hpp"

#include "mirror/model/manifest.hpp"
#include "mirror/report/follow_up.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"
#include "output.hpp"
#include "progress_display.hpp"
#include "snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

constexpr std::uint64_t k_fat32_size = (1ULL << 32U) - 1;
/// A disc holds 4.7 GB, of which its file system takes a little.
constexpr std::uint64_t k_dvd_size = 4'690'000'000;

std::uint64_t parse_part_size(const std::string& text) {
    const auto name = util::to_lower(text);
    const auto size = name == "fat32" ? k_fat32_size
                      : name == "dvd" ? k_dvd_size
                                      : util::parse_size(text).value_or(0);
    if (size == 0) {
        throw usage_error(fmt::format("--split takes a size, and \"{}\" is not one", text),
                          "Write it as 700MB, 2GiB, fat32 or dvd.");
    }
    return size;
}

/// Writing a bundle also replaces its numbered parts, such as NAME.mirror.001.
void require_not_replaced(const util::Path& base, const util::Path& output) {
    const auto given = fs::weakly_canonical(fs::absolute(base));
    const auto written = fs::weakly_canonical(fs::absolute(output));
    if (given == written ||
        util::matches_glob(".[0-9][0-9][0-9]", util::replace_all(given.string(), written.string(), ""))) {
        throw usage_error(fmt::format("the delta would be written over its base, {}", base.string()),
                          "Give it a name of its own with -o.");
    }
}

void require_not_overwritten(const util::Path& output, const std::vector<bundle::FoundProgram>& programs) {
    for (const auto& found : programs) {
        if (output.filename() == found.program.name) {
            throw usage_error(
                fmt::format("taking the program out of {} would overwrite the bundle", output.string()),
                "Give it another name with -o.");
        }
    }
}

/// The commands to run on the air-gapped machine. `whole` is the bundle's file name. `first` is the name of
/// its first part, or the same if it is not split.
std::string far_side_commands(const std::string& whole, const std::string& first,
                              const bundle::Index& index) {
    const auto& programs = index.programs;
    const bool mends = !index.base.partial.empty();
    const bool follows_another =
        !mends && (index.is_delta() || report::is_follow_up_name(index.snapshot.name));
    const auto quoted = [](const std::string& name) {
        // Tar takes what precedes a colon for a host.
        return util::shell_quote(name.starts_with('-') || util::contains(name, ":") ? "./" + name : name);
    };
    const auto run =
        fmt::format("run {}{} -- ./install.sh", follows_another ? "EARLIER.mirror " : "", quoted(first));
    const auto tar = whole == first ? "tar xf " + quoted(whole)
                                    : fmt::format("cat {}.[0-9][0-9][0-9] | tar xf -", quoted(whole));
    std::string text = "Carry it across, and put your install command after the two dashes:";
    if (mends) {
        text = "It completes a salvage: import or run it with the store that holds the rest.\n" + text;
    } else if (follows_another) {
        text = "It adds to an earlier bundle: import it after that one, or run with both.\n" + text;
    }
    if (programs.empty()) {
        return fmt::format("{}\n  mirror {}", text, run);
    }
    for (const auto& program : programs) {
        if (&program != programs.data()) {
            text += fmt::format("\nOr on {}:", program.platform);
        }
        text += fmt::format("\n  {0} {1} && ./{1} {2}", tar, program.name, run);
    }
    return text;
}

} // namespace

void BundleOutput::declare(Syntax& syntax, Syntax::Presence output) {
    syntax.add("-o,--output", "FILE", m_output,
               output == Syntax::Presence::required ? "Where to write the bundle"
                                                    : "Where to write the bundle [NAME.mirror]",
               output);
    syntax.add("--since", "INVENTORY|BUNDLE", m_since, "Write a delta: leave out what the other side has");
    syntax.add("--split", "SIZE", m_split, "Write parts of at most this size, such as 2GiB, fat32 or dvd");
    syntax.add("--sign", "KEY", m_sign, "Sign it with this key from `mirror keygen`");
    syntax.add_flag("--with-tool", m_with_tool,
                    "Put mirror itself in it, so that the far side needs only tar");
}

util::Path BundleOutput::path_for(const std::string& name) const {
    const bool is_folder = m_output.empty() || m_output.ends_with('/') || fs::is_directory(m_output);
    return is_folder ? util::Path(m_output) / (name + ".mirror") : util::Path(m_output);
}

void BundleOutput::open(const std::string& name, const util::Strings& platforms) {
    const auto part_size = m_split ? std::optional(parse_part_size(*m_split)) : std::nullopt;
    if (m_sign) {
        m_options.key.emplace(*m_sign);
    }
    for (const auto& base : m_since) {
        require_not_replaced(base, path_for(name));
    }
    if (m_with_tool) {
        model::select_entries({}, {platforms, {}}); // Throws for a misspelt platform.
        m_options.programs = bundle::find_programs(platforms);
        require_not_overwritten(path_for(name), m_options.programs);
    }
    m_destination.emplace(path_for(name), part_size);
    for (const auto& path : m_since) {
        ProgressDisplay progress;
        m_options.since.read(path, progress);
    }
}

bool BundleOutput::is_whole_file() const {
    return m_since.empty() && !util::is_standard_output(m_destination.value().path());
}

void BundleOutput::write(store::Store& store, model::Snapshot snapshot, store::ContentSource& content,
                         util::Progress& progress) {
    m_written = bundle::export_snapshot(store, std::move(snapshot), content, m_options, m_destination.value(),
                                        progress);
    m_destination->commit();
    m_written.members = std::vector<bundle::Member>(); // The report has no use for them.
}

void BundleOutput::write_stored(store::Store& store, model::Snapshot snapshot, util::Progress& progress) {
    const auto name = snapshot.name;
    try {
        write(store, std::move(snapshot), store.content, progress);
    } catch (const util::Error& error) {
        throw util::Error(
            error.what(),
            fmt::format("{} Nothing needs fetching again: `mirror export {} -o FILE` writes the bundle.",
                        error.remedy(), util::shell_quote(name)));
    }
}

void BundleOutput::report(Report form) const {
    const auto& snapshot = m_written.snapshot;
    const auto& destination = m_destination.value();
    warn_of_credentials(snapshot);
    warn_of_partial_images(snapshot);
    if (!m_since.empty() && !m_written.is_delta()) {
        print_message("the other side has none of this, so the bundle is whole");
    }
    if (util::is_standard_output(destination.path())) { // Any other output there would corrupt the bundle.
        print_message(
            fmt::format("wrote {}: {}", util::human_size(destination.size()), describe_contents(snapshot)));
        if (!m_written.programs.empty()) {
            print_message(describe_programs(m_written) + '\n' +
                          far_side_commands("BUNDLE", "BUNDLE", m_written));
        }
    } else if (form == Report::json) {
        const auto parts = destination.parts();
        print_json({{"bundle", (parts.empty() ? destination.path() : parts[0]).string()},
                    {"size", destination.size()},
                    {"snapshot", overview_json(snapshot)},
                    {"parts", util::to_json(util::Strings(parts.begin(), parts.end()))},
                    {"delta", m_written.is_delta()},
                    {"signed", m_options.key.has_value()},
                    {"programs", programs_json(m_written)}});
    } else if (form == Report::to_errors) {
        print_message(describe());
    } else {
        print_line(describe());
    }
}

std::string BundleOutput::describe() const {
    const auto& snapshot = m_written.snapshot;
    const auto& path = m_destination->path();
    const auto parts = m_destination->parts();
    const auto first = parts.empty() ? path : parts[0];
    util::Strings lines = {fmt::format("Wrote {} ({}): {}.", path.string(),
                                       util::human_size(m_destination->size()), describe_contents(snapshot))};
    if (!parts.empty()) {
        lines.push_back(fmt::format("It is in {}, from {}, with their checksums in {}.sha256.",
                                    util::count_of(parts.size(), "part"), first.filename().string(),
                                    path.filename().string()));
    }
    if (m_written.is_delta()) {
        lines.push_back(describe_delta(m_written));
    }
    if (m_options.key) {
        lines.push_back(fmt::format("Signed by the key {}.", m_options.key->public_key().fingerprint()));
    }
    if (!m_written.programs.empty()) {
        lines.push_back(describe_programs(m_written));
    }
    for (const auto& omission : snapshot.omissions) {
        lines.push_back(fmt::format("Left out{}: {}", omission.optional ? " (optional)" : "",
                                    util::printable(omission.what)));
    }
    if (!snapshot.files.empty() || !snapshot.repositories.empty() || !m_written.programs.empty()) {
        lines.push_back(far_side_commands(path.filename(), first.filename(), m_written));
    }
    return util::join(lines, "\n");
}

} // namespace mirror::tool
