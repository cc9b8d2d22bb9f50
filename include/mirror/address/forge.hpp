#pragma once

#include "mirror/address/repository_url.hpp"

namespace mirror::address {

/// True for github.com, gitee.com, gitlab.com and bitbucket.org.
bool is_forge(std::string_view host);

/// An archive that a forge makes of a repository on request.
struct ForgeArchive {
    enum class Format { tar_gz, zip };

    RepositoryUrl repository;
    std::string ref;
    Format format;
    /// The archive's top folder, if the URL names it.
    std::string folder{};

    /// Nothing for any other URL. A release asset, for example, is uploaded and not generated.
    static std::optional<ForgeArchive> parse(const util::Url& url);
};

} // namespace mirror::address
