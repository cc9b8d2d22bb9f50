#pragma once

#include "mirror/net/s3/signature.hpp"
#include "mirror/util/environment.hpp"

#include <mutex>

namespace mirror::s3 {

/// The keys in the variables, or else in the profile. Safe to use from several threads.
class KeySource {
public:
    /// Throws if there are none.
    explicit KeySource(util::Environment environment);

    /// Reads the files again if they have changed. While they give no keys, the last ones stay.
    Keys current();

private:
    util::Environment m_environment;
    std::mutex m_mutex;
    std::string m_version;
    Keys m_keys;
};

} // namespace mirror::s3
