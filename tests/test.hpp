#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

namespace mirror::test {

inline util::Url url(std::string_view text) {
    return util::Url::parse(text).value();
}

/// The message of the Error that `action` throws, or "no error".
template <typename Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const util::Error& error) {
        return error.what();
    }
    return "no error";
}

inline void fail_on_warning(const util::Error& error) {
    throw std::logic_error(std::string("an unexpected warning: ") + error.what());
}

struct SilentProgress : util::Progress {
    Id begin(const std::string&, std::optional<std::uint64_t>) override { return 0; }
    void advance(Id, std::uint64_t, std::uint64_t) override {}
    void end(Id, const std::string&) override {}
    void warn(const std::string&) override {}
};

} // namespace mirror::test
