#include "mirror/util/quick.hpp"

#include "mirror/util/handle.hpp"

namespace mirror::util {
namespace {

/// Not a std::exception, so that no handler of errors catches it.
struct TooSlow {};

thread_local bool g_is_trying_quickly = false;

struct QuickTry : Immovable {
    QuickTry() { g_is_trying_quickly = true; }
    ~QuickTry() { g_is_trying_quickly = false; }
};

} // namespace

bool try_quickly(const std::function<void()>& job) {
    try {
        const QuickTry scope;
        job();
        return true;
    } catch (const TooSlow&) {
        return false;
    }
}

bool is_trying_quickly() {
    return g_is_trying_quickly;
}

void may_be_slow() {
    if (g_is_trying_quickly) {
        throw TooSlow(); // NOLINT(hicpp-exception-baseclass)
    }
}

} // namespace mirror::util
