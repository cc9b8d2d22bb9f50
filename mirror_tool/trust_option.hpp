#pragma once

#include "command.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/store.hpp"

namespace mirror::tool {

/// The flag --trust.
class TrustOption {
public:
    void declare(Syntax& syntax) {
        syntax.add("--trust", "PUB", m_files,
                   "Refuse a bundle unless this key, or one in the store's trusted/, signed it");
    }

    bool is_given() const { return !m_files.empty(); }

    /// Its keys and the store's. The store need not exist, and is not made.
    bundle::Trust load(const std::optional<util::Path>& store_root) const {
        return bundle::load_trust(m_files,
                                  store_root ? store::trusted_keys_folder(*store_root) : util::Path());
    }

private:
    util::Strings m_files;
};

} // namespace mirror::tool
