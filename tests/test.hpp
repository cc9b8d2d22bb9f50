#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "mirror/util/error.hpp"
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

} // namespace mirror::test
