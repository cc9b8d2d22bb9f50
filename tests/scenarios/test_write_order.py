"""What a power cut would leave, judged from the order of the calls, git's included."""

import pytest
from faults import Fault
from operations import OPERATIONS, Command
from write_order import breaches


def calls_of(operation):
    operation.repeat()
    return operation.world.injector.calls()


@pytest.mark.parametrize("name", OPERATIONS)
def test_nothing_is_relied_on_before_it_is_durable(world, name):
    assert breaches(calls_of(OPERATIONS[name](world))) == []


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("import", [".", "data", "*/resume-*/[0-9a-f][0-9a-f]*[0-9a-f]", "*.pack", "*/sha256", "*/git", "*/pack"]),
        ("fill_file", ["*/ca.key", "*/store", "*/fill-*", "*/cache/files", "*/cache.db", "*/cache"]),
        ("fill_repository", ["*/tmp_pack_*", "*/objects/pack", "*/cache/git"]),
        ("pack_files", ["#*", "."]),
        ("gc", ["*/store", "*/git/*/pack"]),
    ],
)
def test_the_trace_shows_any_missing_sync(world, name, needed):
    calls = calls_of(OPERATIONS[name](world))
    for glob in needed:
        assert breaches([call for call in calls if not Fault(glob=f"sync {glob}").applies_to(call)]), glob


@pytest.mark.parametrize(("name", "database"), [("remove", "index.db"), ("evict_repository", "cache.db")])
def test_the_rollback_after_a_kill_is_durable(world, name, database):
    OPERATIONS[name](world).perform(Fault("kill", 1, f"sync */{database}"))
    (journal,) = world.store.rglob(f"{database}-journal")
    calls = calls_of(Command(world, ["list"], {}, {}))
    assert not journal.exists()
    assert breaches(calls) == []


def test_the_refs_of_a_cached_copy_need_not_outlast_a_power_cut(world):
    """Git does not sync them."""
    refresh = OPERATIONS["refill_repository"](world)
    (copy,) = world.store.glob("cache/git/*")
    for path in [copy / "HEAD", copy / "config", copy / "packed-refs", *copy.glob("refs/*/*")]:
        path.write_bytes(bytes(41))
    refresh.repeat()
    assert world.served() == refresh.after


def test_each_part_of_a_split_bundle_is_durable(world):
    world.machine.mirror("import", world.bundle(world.new))
    calls = calls_of(Command(world, ["export", "demo", "--split", "4KiB", "-o", world.disk], {}, {}))
    assert len(list(world.disk.glob("demo.mirror.0*"))) > 1
    assert breaches(calls) == []
