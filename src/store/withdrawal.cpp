#include "mirror/store/withdrawal.hpp"

#include "mirror/util/folder.hpp"

namespace mirror::store {
namespace {

util::Path mark_of(const CachedRepository& repository) {
    return repository.folder / "withdrawn";
}

} // namespace

bool is_withdrawn(const CachedRepository& repository) {
    return fs::exists(mark_of(repository));
}

void set_withdrawn(const CachedRepository& repository, bool withdrawn) {
    if (withdrawn) {
        util::write_file(mark_of(repository), "");
        util::sync_path(repository.folder);
    } else {
        fs::remove(mark_of(repository));
    }
}

} // namespace mirror::store
