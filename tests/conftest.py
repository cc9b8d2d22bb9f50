"""Options are here because pytest looks no deeper for them."""


def pytest_addoption(parser):
    parser.addoption("--fault-step", type=int, metavar="N", help="fail every Nth file-system call, not a sample")
