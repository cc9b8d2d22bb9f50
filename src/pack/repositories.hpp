#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/model/snapshot.hpp"

namespace mirror::pack {

class Context;

/// One repository at one commit, as a recursive clone of an entry would have it.
struct Checkout {
    const model::GitEntry* entry;
    /// The commit of the entry's own repository that this belongs to.
    std::string root;
    /// Relative to the top of the entry's work tree.
    std::string path;
    std::vector<address::RepositoryUrl> urls;
    const git::Repository* repository;
    std::string commit;
};

/// The repositories of one pack. Safe to use from several threads, but not from a job.
class Repositories {
public:
    explicit Repositories(Context& context);
    ~Repositories();

    /// Fetches the entries with their submodules. The checkouts are valid until `finish`.
    std::vector<Checkout> fetch(std::vector<model::GitEntry> entries);
    /// Adds all that was fetched to the insertion.
    std::vector<model::Repository> finish();

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::pack
