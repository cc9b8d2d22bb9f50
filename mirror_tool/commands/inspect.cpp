#include "mirror/bundle/reader.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

std::string remarks(const snapshot::Provenance& item, util::Strings list) {
    if (item.urls.size() > 1) {
        list.push_back(util::count_of(item.urls.size() - 1, "mirror"));
    }
    if (item.origin != item.urls[0]) {
        list.push_back("from " + item.origin);
    }
    if (item.credentials) {
        list.emplace_back("fetched with credentials");
    }
    std::erase(list, "");
    return util::join(list, ", ");
}

std::vector<util::Strings> repository_rows(const bundle::Index& index) {
    std::vector<util::Strings> rows;
    for (const auto& repository : index.snapshot.repositories) {
        const auto& contents = repository.contents;
        rows.push_back(
            {repository.urls[0], util::human_size(index.pack_size(rows.size())),
             remarks(repository,
                     {contents.submodule ? "submodule" : "head " + contents.head,
                      contents.refs.empty() ? "" : util::count_of(contents.refs.size(), "ref"),
                      contents.pins.empty() ? "" : util::count_of(contents.pins.size(), "pinned commit"),
                      contents.shallow.empty() ? "" : "shallow"})});
    }
    return rows;
}

std::vector<util::Strings> file_rows(const snapshot::Snapshot& snapshot, bool packages) {
    std::vector<util::Strings> rows;
    for (const auto& file : snapshot.files) {
        if (file.python.has_value() == packages) {
            rows.push_back({packages ? file.python->filename : file.urls[0], util::human_size(file.size),
                            remarks(file, {file.pins.empty() ? "not pinned"
                                                             : "pinned by " + file.pins.rbegin()->first})});
        }
    }
    return rows;
}

void print_section(std::string_view title, const std::vector<util::Strings>& rows) {
    if (!rows.empty()) {
        print_line(fmt::format("\n{}", title));
        print_table(rows, "  ");
    }
}

void print_index(const bundle::Index& index, bool is_signed) {
    const auto& snapshot = index.snapshot;
    print_line(snapshot.name + (snapshot.description.empty() ? "" : ": ") + snapshot.description);
    print_line(
        fmt::format("Packed {} for {}{}{}: {}.", snapshot.created,
                    snapshot.platforms.empty() ? "every platform" : util::join(snapshot.platforms, ", "),
                    snapshot.groups.empty() ? "" : ", with ", util::join(snapshot.groups, ", "),
                    describe_contents(snapshot)));
    print_line(is_signed ? "It is signed; `mirror verify --trust PUB` checks by whom." : "It is not signed.");
    if (index.is_delta()) {
        print_line(describe_delta(index));
    }
    print_section("Repositories", repository_rows(index));
    print_section("Files", file_rows(snapshot, false));
    print_section("Python packages", file_rows(snapshot, true));

    std::vector<util::Strings> omissions;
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
        syntax.add_json_flag(m_json);
        syntax.add_examples({"mirror inspect jittor-1.3.1.mirror"});
    }

    int run(const Invocation& /*invocation*/) override {
        bundle::Reader reader(m_bundle);
        ProgressDisplay progress;
        reader.check_parts(progress);
        if (m_json) {
            print_bytes(bundle::serialize(reader.index()));
        } else {
            print_index(reader.index(), reader.is_signed());
        }
        return k_exit_done;
    }

private:
    std::string m_bundle;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> make_inspect() {
    return std::make_unique<Inspect>();
}

} // namespace mirror::tool
