#pragma once

#include "mirror/util/process.hpp"

namespace mirror::isolate {

constexpr std::string_view k_sweeper_flag = "--internal-sweep";
constexpr const char* k_own_program = "/proc/self/exe";

/// A helper that ends every process in a network namespace once this object goes or this process dies. A
/// build server or an agent left there would have no network, and yet be found and used from outside.
class Sweeper : util::Immovable {
public:
    explicit Sweeper(const util::File& network_namespace);
    ~Sweeper();

private:
    util::Pipe m_lifeline;
    util::Process m_process;
};

/// The helper's side: standard input is the lifeline, and standard output the namespace.
void sweep();

} // namespace mirror::isolate
