// The static programs that the daemon offers for download.

#include "page.hpp"

namespace mirror::admin {

serve::Reply programs_page(const PageRequest& request) {
    util::json::array list;
    for (const auto& program : request.measurements.programs(request.daemon)) {
        list.push_back(util::json::object{{"platform", program.platform},
                                          {"size", program.content.length},
                                          {"sha256", program.sha256},
                                          {"download", '/' + program.name}});
    }
    return json_reply({{"programs", std::move(list)}});
}

serve::Reply program_page(const PageRequest& request) {
    const auto name = request.url.filename();
    for (const auto& program : request.measurements.programs(request.daemon)) {
        if (name == program.name || name == "mirror-" + program.platform) {
            auto reply = page_reply({}, "application/octet-stream");
            reply.response.headers.add("Content-Disposition", R"(attachment; filename="mirror")");
            reply.body = program.content;
            return reply;
        }
    }
    throw http::BadMessage(404, "This mirror has no static program for that machine. Its operator can put a "
                                "release's mirror-linux-x86_64 or mirror-linux-aarch64 beside the daemon's "
                                "program, and reload it.");
}

} // namespace mirror::admin
