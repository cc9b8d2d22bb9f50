#pragma once

#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

namespace mirror::clientenv {

/// In a variable's value or a file's text, this stands for the folder that holds the files.
constexpr std::string_view k_folder = "@FOLDER@";
constexpr std::string_view k_truststore_name = "ca.jks";

struct Variable {
    std::string name;
    /// Empty to unset the variable.
    std::string value;
    /// If not empty, an existing value stays, and this separates it from the new one.
    std::string separator{};
};

/// A file that takes the place of one of the system's, so it starts with a copy of that one.
struct ConfigFile {
    std::string name;
    std::string text;
    /// The first of these that can be read is copied in. "$NAME" is the file that a variable names.
    util::Strings bases{};
};

/// All that points a shell's programs at a daemon and makes them trust it, but for Java's trust store.
struct Setup {
    std::vector<Variable> variables;
    std::vector<ConfigFile> files;
    std::string server;    ///< http://HOST:PORT
    std::string authority; ///< The CA's certificate, in DER.

    /// A name for the folder that differs between daemons, so that shells on different ones do not collide.
    std::string folder_name() const;
};

Setup make_setup(const util::Url& server, const std::string& authority);

} // namespace mirror::clientenv
