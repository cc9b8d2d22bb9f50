#include "mirror/bundle/reader.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/report/review.hpp"
#include "mirror/report/sbom.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

using report::Source;
using Rows = std::vector<util::Strings>;

std::string describe_source(const model::Provenance& item, Source source) {
    switch (source) {
    case Source::own_url:
        return item.origin == item.urls[0] ? "" : "from " + item.origin;
    case Source::rewrite:
        return "rewritten, from " + item.origin;
    case Source::rebuild:
        return "rebuilt from " + item.origin;
    default:
        return "from " + item.origin;
    }
}

/// Adds a row for the item, and one for each of its other URLs.
template <typename Item>
void add_rows(Rows& rows, const Item& item, const std::string& name, const std::string& size,
              util::Strings remarks) {
    remarks.push_back(describe_source(item, report::source_of(item)));
    remarks.emplace_back(item.credentials ? "fetched with credentials" : "");
    std::erase(remarks, "");
    rows.push_back({name, size, util::join(remarks, ", ")});
    for (std::size_t i = 1; i < item.urls.size(); ++i) {
        rows.push_back({"  also " + item.urls[i]});
    }
}

Rows repository_rows(const bundle::Index& index) {
    Rows rows;
    for (std::size_t position = 0; const auto& repository : index.snapshot.repositories) {
        const auto& contents = repository.contents;
        add_rows(rows, repository, repository.urls[0], util::human_size(index.pack_size(position++)),
                 {(contents.submodule ? "submodule at " : "head ") + contents.head,
                  contents.refs.empty() ? "" : util::count_of(contents.refs.size(), "ref"),
                  contents.pins.empty() ? "" : util::count_of(contents.pins.size(), "pinned commit"),
                  contents.shallow.empty() ? "" : "shallow"});
    }
    return rows;
}

/// Lists one ecosystem's packages or, if `ecosystem` is empty, the files that belong to nothing else.
Rows file_rows(const model::Snapshot& snapshot, const ecosystems::Artifacts& artifacts,
               const std::string& ecosystem) {
    Rows rows;
    for (const auto& file : snapshot.files) {
        const bool is_package = file.package && !ecosystems::is_from_hub(file.package);
        if ((is_package ? file.package->ecosystem : "") == ecosystem && !artifacts.has(file)) {
            add_rows(rows, file, is_package ? file.package->filename : file.urls[0],
                     util::human_size(file.size),
                     {file.is_content() ? "" : fmt::format("a recorded {}", file.status),
                      file.pins.empty() ? "not pinned" : "pinned by " + file.pins.rbegin()->first,
                      file.answers_https() ? "" : "over plain http"});
        }
    }
    return rows;
}

Rows artifact_rows(const ecosystems::Artifacts& artifacts, ecosystems::Artifact::Kind kind) {
    Rows rows;
    for (const auto& artifact : artifacts.list) {
        if (artifact.kind != kind) {
            continue;
        }
        const auto& files = artifact.files;
        const bool shows_license = !artifact.license.empty() || kind != ecosystems::Artifact::Kind::image;
        util::Strings remarks = {
            artifact.paths == 0 ? "" : util::count_of(artifact.paths, "file"),
            util::join(artifact.platforms, ", "),
            !shows_license             ? ""
            : artifact.license.empty() ? "no licence stated"
                                       : "licence " + artifact.license,
            artifact.is_gated ? "gated" : "",
            artifact.lacks_layers ? "lacks layers" : "",
            report::source_of(*files[0]) == Source::own_url
                ? ""
                : describe_source(*files[0], report::source_of(*files[0])),
            std::ranges::any_of(files, &model::File::credentials) ? "fetched with credentials" : ""};
        std::erase(remarks, "");
        rows.push_back({artifact.name, util::human_size(artifact.size()), util::join(remarks, ", ")});
        rows.push_back({"  at " + artifact.purl.version});
        for (const auto& path : artifact.pickles) {
            rows.push_back({"  pickle, which can run code when loaded: " + path});
        }
    }
    return rows;
}

Rows program_rows(const bundle::Index& index) {
    Rows rows;
    for (const auto& program : index.programs) {
        rows.push_back({program.name, util::human_size(program.size),
                        fmt::format("for {}, sha256 {}", program.platform, program.sha256)});
    }
    return rows;
}

Rows host_rows(const model::Snapshot& snapshot) {
    Rows rows;
    for (const auto& [host, claim] : report::claims_of(snapshot)) {
        util::Strings parts;
        if (claim.repositories > 0) {
            parts.push_back(util::count_of(claim.repositories, "repository", "repositories"));
        }
        if (claim.files > 0) {
            parts.push_back(
                fmt::format("{} ({})", util::count_of(claim.files, "file"), util::human_size(claim.bytes)));
        }
        rows.push_back({host, util::join(parts, ", ")});
    }
    for (const auto& [row, count] : indexes_of(snapshot)) {
        rows.push_back(
            {"any host", fmt::format("{} for {}", row->index_path,
                                     util::count_of(count, fmt::format("{} project", row->title)))});
    }
    return rows;
}

/// Counts the items that pass the test, as in "1 repository, 2 files".
template <typename Test>
std::string count_where(const model::Snapshot& snapshot, Test test) {
    const auto count = [&](const auto& items) {
        return static_cast<std::size_t>(std::ranges::count_if(items, test));
    };
    util::Strings parts = {util::count_of(count(snapshot.repositories), "repository", "repositories"),
                           util::count_of(count(snapshot.files), "file")};
    std::erase_if(parts, [](const auto& part) { return part.starts_with('0'); });
    return parts.empty() ? "none" : util::join(parts, ", ");
}

Rows summary_rows(const bundle::Index& index) {
    const auto& snapshot = index.snapshot;
    std::uint64_t stored = 0;
    std::uint64_t unpacked = 0;
    for (const auto& member : index.members) {
        stored += member.stored_size;
        unpacked += member.size;
    }
    for (const auto& program : index.programs) {
        stored += program.size;
    }
    std::size_t pinned = 0;
    std::size_t plain_http = 0;
    for (const auto& file : snapshot.files) {
        pinned += file.pins.empty() ? 0U : 1U;
        plain_http += file.answers_https() ? 0U : 1U;
    }
    const auto files = [](std::size_t count) { return count == 0 ? "none" : util::count_of(count, "file"); };
    const auto from = [&](Source source) {
        return count_where(snapshot, [&](const auto& item) { return report::source_of(item) == source; });
    };
    auto hosts = std::to_string(report::claims_of(snapshot).size());
    for (const auto& listed : indexes_of(snapshot)) {
        hosts += fmt::format(", and the {} index of any host", listed.first->title);
    }
    return {{"Size", fmt::format("{} in the bundle, {} unpacked", util::human_size(stored),
                                 util::human_size(unpacked))},
            {"Hosts claimed", hosts},
            {"Pinned by a checksum", files(pinned)},
            {"Not pinned", files(snapshot.files.size() - pinned) +
                               (plain_http == 0 ? "" : fmt::format(", {} over plain http", plain_http))},
            {"Through a rewrite", from(Source::rewrite)},
            {"From a mirror", from(Source::mirror)},
            {"Rebuilt from git", from(Source::rebuild)},
            {"From the packer's disk", from(Source::local_file)},
            {"With credentials", count_where(snapshot, [](const auto& item) { return item.credentials; })}};
}

void print_section(std::string_view title, const Rows& rows) {
    if (!rows.empty()) {
        print_line(fmt::format("\n{}", title));
        print_table(rows, "  ");
    }
}

std::string describe_platforms(const model::Snapshot& snapshot, const ecosystems::Artifacts& artifacts) {
    if (!snapshot.platforms.empty()) {
        return util::join(snapshot.platforms, ", ");
    }
    const auto has_platforms = [](const auto& artifact) { return !artifact.platforms.empty(); };
    return std::ranges::any_of(artifacts.list, has_platforms) ? "the platforms of its images"
                                                              : "every platform";
}

void print_index(const bundle::Index& index, bool is_signed) {
    const auto& snapshot = index.snapshot;
    const ecosystems::Artifacts artifacts(snapshot.files);
    // Line breaks are escaped, so that a bundle's text cannot fake a summary.
    print_line(
        util::printable(snapshot.name + (snapshot.description.empty() ? "" : ": ") + snapshot.description));
    print_line(util::printable(fmt::format("Packed {} for {}{}{}: {}.", snapshot.created,
                                           describe_platforms(snapshot, artifacts),
                                           snapshot.groups.empty() ? "" : ", with ",
                                           util::join(snapshot.groups, ", "), describe_contents(snapshot))));
    print_line(is_signed ? "It is signed; `mirror verify --trust PUB` checks by whom." : "It is not signed.");
    if (index.is_delta()) {
        print_line(util::printable(describe_delta(index)));
    }
    print_section("Summary", summary_rows(index));
    print_section("Programs", program_rows(index));
    print_section("Hosts", host_rows(snapshot));
    print_section("Repositories", repository_rows(index));
    using Kind = ecosystems::Artifact::Kind;
    print_section("Models", artifact_rows(artifacts, Kind::model));
    print_section("Data sets", artifact_rows(artifacts, Kind::data_set));
    print_section("Images", artifact_rows(artifacts, Kind::image));
    print_section("Files", file_rows(snapshot, artifacts, ""));
    for (const auto& names : package_names(snapshot)) {
        print_section(ecosystems::title_of(names.first) + " packages",
                      file_rows(snapshot, artifacts, names.first));
    }

    Rows omissions;
    for (const auto& omission : snapshot.omissions) {
        omissions.push_back({omission.what, util::join(util::words(omission.reason), " ")});
    }
    print_section("Left out", omissions);
    if (!snapshot.notes.empty()) {
        print_line("\nNotes\n  " + util::replace_all(snapshot.notes, "\n", "\n  "));
    }
}

class Inspect : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("BUNDLE", "", m_bundle, "The bundle, or its first part", Syntax::Presence::required);
        syntax.add_flag("--sbom", m_sbom, "Print a CycloneDX bill of materials, in JSON");
        syntax.examples = {"mirror inspect jittor-1.3.1.mirror",
                           "mirror inspect jittor-1.3.1.mirror --sbom > jittor.cdx.json"};
    }

    int run(const Invocation& invocation) override {
        bundle::Reader reader(m_bundle);
        ProgressDisplay progress;
        reader.check_parts(progress);
        if (m_sbom) {
            print_json_text(report::sbom(reader.index().snapshot, reader.digest()));
        } else if (invocation.json) {
            print_json_text(bundle::serialize(reader.index()));
        } else {
            print_index(reader.index(), reader.is_signed());
        }
        return k_exit_done;
    }

private:
    std::string m_bundle;
    bool m_sbom = false;
};

} // namespace

std::unique_ptr<Command> make_inspect() {
    return std::make_unique<Inspect>();
}

} // namespace mirror::tool
