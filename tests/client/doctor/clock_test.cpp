#include "mirror/client/doctor/examine.hpp"
#include "test.hpp"

namespace mirror::doctor {
namespace {

constexpr http::Time k_noon = 1'780'315'200; // Of 1 June 2026.

} // namespace

TEST_CASE("a clock that cannot be right fails, and is set by the daemon's if that can") {
    CHECK(judge_clock({k_noon}).verdict == Verdict::ok);
    CHECK(judge_clock({k_noon * 3}).verdict == Verdict::failed);
    const auto booted = judge_clock({60, k_noon});
    CHECK(booted.verdict == Verdict::failed);
    CHECK(booted.message == "it reads Thu, 01 Jan 1970 00:01:00 GMT, which cannot be right");
    CHECK(booted.remedy.commands == util::Strings{"sudo date -s 'Mon, 01 Jun 2026 12:00:00 GMT'"});
    CHECK(judge_clock({60, 70}).remedy.commands == util::Strings{"sudo date -s 'YYYY-MM-DD HH:MM'"});
    const auto daemon_booted = judge_clock({k_noon, 60});
    CHECK(daemon_booted.verdict == Verdict::warning);
    CHECK(daemon_booted.remedy.commands == booted.remedy.commands);
}

TEST_CASE("clocks may differ by five minutes, and fail beyond an hour") {
    CHECK(judge_clock({k_noon + 300, k_noon}).verdict == Verdict::ok);
    CHECK(judge_clock({k_noon - 301, k_noon}).verdict == Verdict::warning);
    CHECK(judge_clock({k_noon + 3600, k_noon}).verdict == Verdict::warning);
    const auto late = judge_clock({k_noon, k_noon + 3601});
    CHECK(late.verdict == Verdict::failed);
    CHECK(late.message.ends_with("60 minutes behind the daemon's"));
}

TEST_CASE("outside the authority's validity, the daemon's clock tells whose fault it is") {
    const Validity validity = {k_noon - 10, k_noon + 10};
    CHECK(judge_clock({k_noon + 10, k_noon, validity}).verdict == Verdict::ok);
    const auto early = judge_clock({k_noon - 11, k_noon, validity});
    CHECK(early.verdict == Verdict::failed);
    CHECK(early.remedy.commands.size() == 1);
    const auto expired = judge_clock({k_noon + 11, k_noon + 11, validity});
    CHECK(expired.verdict == Verdict::failed);
    CHECK(util::contains(expired.remedy.advice, "--ca-cert"));
}

} // namespace mirror::doctor
