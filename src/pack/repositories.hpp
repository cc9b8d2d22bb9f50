#pragma once

#include "checkout.hpp"
#include "context.hpp"

namespace mirror::pack {

/// Gets repositories and, level by level, their submodules.
class RepositoryPacker {
public:
    explicit RepositoryPacker(Context& context);
    ~RepositoryPacker();

    /// May be called again, with further entries. The checkouts can be read until `finish`.
    std::vector<Checkout> fetch(const std::vector<model::GitEntry>& entries);
    /// Adds all that was fetched to the insertion.
    std::vector<model::Repository> finish();

private:
    class Walk;
    std::unique_ptr<Walk> m_walk;
};

} // namespace mirror::pack
