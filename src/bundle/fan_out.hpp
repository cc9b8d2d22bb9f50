#pragma once

#include "mirror/util/sink.hpp"

#include <future>
#include <string>
#include <vector>

namespace mirror::bundle {

/// Hands a long stream to several sinks, each on a thread of its own, while the caller reads what comes next.
class FanOut {
public:
    explicit FanOut(std::vector<util::Sink> sinks) : m_sinks(std::move(sinks)) {}

    /// May throw a sink's failure on earlier bytes.
    void write(std::string_view bytes);
    /// Until this has returned, the sinks may lack the end.
    void finish();

private:
    void await_batch();

    std::vector<util::Sink> m_sinks;
    std::string m_filling;
    std::string m_batch;
    /// Last, since their end waits for the threads that use the others.
    std::vector<std::future<void>> m_running;
};

} // namespace mirror::bundle
