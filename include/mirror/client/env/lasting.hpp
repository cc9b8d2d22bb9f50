#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// The file in `k_folder` that holds the daemon's authority alone, without the system's roots.
constexpr std::string_view k_authority_name = "ca.pem";

util::Strings lasting_tools();

/// True if the tool's file works only if every user can read it.
bool is_for_all_users(std::string_view tool);

/// A permanent configuration file that points `tool` at the daemon without any variable. Its first line says
/// where to save it, if the format has comments. If it contains `k_folder`, it needs the files that
/// `write_trust` puts there.
std::string lasting_configuration(const Setup& setup, std::string_view tool);

/// What to tell the user that the file's comments cannot; empty for most tools. It may name
/// `k_authority_name` in `k_folder`, or the files of `write_trust`.
std::string lasting_instructions(const Setup& setup, std::string_view tool);

} // namespace mirror::env
