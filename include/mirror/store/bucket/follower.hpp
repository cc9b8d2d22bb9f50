#pragma once

#include "mirror/store/bucket/replica.hpp"

namespace mirror::bucket {

struct Limits {
    /// For all content in the local copy.
    std::uint64_t local;
    /// For the bucket's cache. Only a caching daemon enforces it.
    std::uint64_t shared;
    bool is_caching;
};

/// A daemon's threads that keep a replica and its bucket in step, from construction until destruction.
class Follower : util::Immovable {
public:
    struct Events {
        std::function<void(const std::string&)> on_note;
        std::function<void(const std::string&)> on_problem;
    };

    /// Returns once the snapshots are up to date. Throws if the bucket refuses, or if it cannot be reached
    /// and the replica has never had its snapshots.
    Follower(const Replica& replica, const Limits& limits, Events events);
    /// Waits a little for what has yet to reach the bucket. The replica cannot reach it afterwards.
    ~Follower();

    void set_limits(const Limits& limits);
    /// Fails whoever is reading content from the bucket, so that the server can stop.
    void stop_streams();

private:
    class State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::bucket
