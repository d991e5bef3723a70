"""Usage: python leeward_launcher serve | once FOLDER | check. Any Python 3 can read this file."""

import os
import sys


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("Leeward needs Python 3.9 or later, and " + sys.executable + " is " + sys.version.split()[0] + ".")
    package = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != package] + [os.path.dirname(package)]
    # Until `loading.begin`, which knows where bytecode may go.
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    mode, *arguments = sys.argv[1:]
    from leeward_launcher import keeper, loading, step

    if mode == "check":
        from leeward_launcher import check

    sys.dont_write_bytecode = writes_none
    loading.begin()
    del sys.argv[1:]
    if mode == "serve":
        keeper.keep()
    elif mode == "once":
        step.run_from_folder(*arguments)
    else:
        check.report()


if __name__ == "__main__":
    main()
