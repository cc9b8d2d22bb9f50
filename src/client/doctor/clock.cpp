#include "mirror/client/doctor/clock.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

constexpr http::Time k_minute = 60;
constexpr http::Time k_hour = 60 * k_minute;
constexpr http::Time k_day = 24 * k_hour;
/// From 2025, before which there was no mirror, until 2075.
constexpr Validity k_plausible = {1'735'689'600, 3'313'526'400};

std::string describe_span(http::Time seconds) {
    const auto in = [&](http::Time unit, std::string_view name) {
        return util::count_of(static_cast<std::size_t>((seconds + unit / 2) / unit), name);
    };
    return seconds >= 2 * k_day    ? in(k_day, "day")
           : seconds >= 2 * k_hour ? in(k_hour, "hour")
                                   : in(k_minute, "minute");
}

std::string set_clock_command(http::Time time) {
    return fmt::format("sudo date -s '{}'", http::format_date(time));
}

Cure own_clock_cure(const Clocks& clocks) {
    if (clocks.daemon && k_plausible.covers(*clocks.daemon)) {
        return {"Unless the daemon's clock is the wrong one, set this one by it:",
                {set_clock_command(*clocks.daemon)}};
    }
    return {"Set the clock, with today's date and time:", {"sudo date -s 'YYYY-MM-DD HH:MM'"}};
}

} // namespace

Finding judge_clock(const Clocks& clocks) {
    const auto reading = http::format_date(clocks.own);
    if (!k_plausible.covers(clocks.own)) {
        return {"clock", Verdict::failed, fmt::format("it reads {}, which cannot be right", reading),
                own_clock_cure(clocks)};
    }
    const auto skew = clocks.own - clocks.daemon.value_or(clocks.own);
    const bool agree = std::abs(skew) <= 5 * k_minute;
    if (clocks.authority && !clocks.authority->covers(clocks.own)) {
        const bool is_daemon_too = clocks.daemon && !clocks.authority->covers(*clocks.daemon);
        return {"clock", Verdict::failed,
                fmt::format("it reads {}, and the daemon's certificate authority is valid only from {} to {}",
                            reading, http::format_date(clocks.authority->from),
                            http::format_date(clocks.authority->until)),
                is_daemon_too ? Cure{"If that is the right time, give the daemon a valid --ca-cert, and set "
                                     "each client up again."}
                              : own_clock_cure(clocks)};
    }
    if (clocks.daemon && !k_plausible.covers(*clocks.daemon)) {
        return {
            "clock",
            Verdict::warning,
            fmt::format("the daemon's reads {}, which cannot be right", http::format_date(*clocks.daemon)),
            {"On the daemon's machine:", {set_clock_command(clocks.own)}}};
    }
    if (!agree) {
        return {"clock", std::abs(skew) > k_hour ? Verdict::failed : Verdict::warning,
                fmt::format("it reads {}, which is {} {} the daemon's", reading,
                            describe_span(std::abs(skew)), skew > 0 ? "ahead of" : "behind"),
                own_clock_cure(clocks)};
    }
    return {"clock", Verdict::ok, clocks.daemon ? "it agrees with the daemon's" : "it reads " + reading};
}

} // namespace mirror::doctor
