#pragma once

#include "mirror/client/env/setup.hpp"

// Settings that are given both through the environment and in a tool's lasting configuration.

namespace mirror::env {

std::string in_folder(std::string_view name);

/// An IPv6 address gets its brackets.
std::string host_in_url(const std::string& host);

/// The -D options for Java's proxy.
util::Strings java_proxy_options(const Setup& setup);

/// A line of a bazelrc that gives Bazel's Java this option.
std::string bazel_startup_line(std::string_view option);

std::string conda_proxy_servers(const Setup& setup);

} // namespace mirror::env
