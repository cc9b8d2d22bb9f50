#pragma once

// libFuzzer's own limits go by the wall clock, which a busy or suspended machine runs down. These count
// processor time.

namespace mirror::fuzz {

/// Gives the next input a minute, after which it counts as a hang. Once `ulimit -St` is used up, the fuzzer
/// ends in good order.
void start_clock();

} // namespace mirror::fuzz
