#include "unlisted.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/serve/stored_files.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::tool {
namespace {

std::set<std::string> unlisted_packages(store::Store& store, const store::Scope& scope,
                                        const model::Snapshot& snapshot) {
    serve::Memo memo;
    serve::StoredFiles held({store, scope, false}, memo);
    std::set<std::string> names;
    for (const auto& file : snapshot.files) {
        const auto url = util::Url::parse(file.urls.at(0)).value();
        const auto served = ecosystems::classify(url).is_index ? store.find_file(url, scope) : std::nullopt;
        if (served && served->sha256 != file.sha256) {
            std::ranges::move(ecosystems::unlisted(url, snapshot, held), std::inserter(names, names.end()));
        }
    }
    return names;
}

} // namespace

void warn_of_unlisted(store::Store& store, const store::Scope& scope, const util::Strings& slots) {
    for (const auto& slot : slots) {
        try {
            const auto snapshot = store.index.get(slot);
            if (const auto names = unlisted_packages(store, scope, snapshot); !names.empty()) {
                print_warning(fmt::format(
                    "a later index does not list these packages of {}, so they no longer install:\n    {}\n"
                    "Pack both sets together, or run with that snapshot alone.",
                    snapshot.name, util::join({names.begin(), names.end()}, "\n    ")));
            }
        } catch (const util::Error& error) {
            warn_of(error); // The command itself can go on.
        }
    }
}

} // namespace mirror::tool
