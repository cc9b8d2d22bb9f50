#pragma once

#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/process.hpp"
#include "mirror/util/url.hpp"

#include <map>

namespace mirror::ecosystems::pypi {

/// An install's places as a solver takes them: rewritten, and with their logins unless the entry is
/// anonymous.
struct SolverPlaces {
    std::string index;
    util::Strings extra_indexes;
    util::Strings find_links;

    static SolverPlaces of(const Scope& scope, const PackContext& context);
};

/// Runs the pip that is installed on this machine.
class Pip {
public:
    /// Returns nothing if pip is not installed.
    static std::optional<Pip> find(PackContext& context);

    /// The places that its own settings name.
    Places configured_places() const;
    /// The index that it was built to use.
    std::optional<util::Url> built_in_index() const;
    /// Such as "3.11".
    const std::string& python_version() const { return m_python_version; }

    struct Failure {
        util::Error error;
        /// The requirements that pip names as the cause.
        std::vector<Requirement> unmet;
    };
    /// Resolves the needs, which are names with versions, and puts their wheels in `folder`.
    std::optional<Failure> download(const Install& install, const Target& target,
                                    const util::Path& folder) const;

private:
    explicit Pip(PackContext& context) : m_context(&context) {}
    void read_settings();
    util::Strings setting(std::string_view name) const;
    util::Command command(const util::Strings& arguments,
                          util::Environment environment = util::Environment::current()) const;
    util::Outcome run(const util::Command& command) const {
        return util::run(command, {.stop = m_context->jobs.stop_token()});
    }

    PackContext* m_context;
    util::Strings m_program;
    std::string m_python_version;
    std::map<std::string, std::string> m_settings;
};

} // namespace mirror::ecosystems::pypi
