#pragma once

#include "mirror/net/s3/profile_file.hpp"
#include "mirror/util/environment.hpp"

namespace mirror::s3 {

/// What AWS's two files say of the profile that the environment chooses.
struct Profile {
    /// Throws if AWS_PROFILE names one that neither file has.
    static Profile read(const util::Environment& environment);

    /// From either file. Its value is empty if there is none.
    Setting get(const std::string& setting) const;

    std::string name;
    Section credentials{};
    Section config{};
    /// The section that its `services` names.
    Section services{};
    /// The two files, for messages.
    std::string files{};
};

/// These two are empty if there is no home folder.
util::Path credentials_file(const util::Environment& environment);
util::Path config_file(const util::Environment& environment);

/// Its value is empty if there is none.
Setting setting_in(const Section& section, const std::string& name);
Setting setting_in(const util::Environment& environment, const std::string& variable);

/// The first that has a value.
Setting first_set(std::initializer_list<Setting> settings);

/// The path, with the home folder for a leading "~".
util::Path expand_home(const std::string& path, const util::Environment& environment);

} // namespace mirror::s3
