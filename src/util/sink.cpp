#include "mirror/util/sink.hpp"

#include <string>
#include <utility>

namespace mirror::util {

Sink by_record(std::string_view endings, Sink on_record) {
    return [endings = std::string(endings), on_record = std::move(on_record),
            pending = std::string()](std::string_view bytes) mutable {
        for (auto end = bytes.find_first_of(endings); end != std::string_view::npos;
             end = bytes.find_first_of(endings)) {
            pending += bytes.substr(0, end);
            on_record(pending);
            pending.clear();
            bytes.remove_prefix(end + 1);
        }
        pending += bytes;
    };
}

} // namespace mirror::util
