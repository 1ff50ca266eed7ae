"""The command `rulewood`: results on standard output, and all else on standard error."""

import gc
import os
import sys
from collections.abc import Sequence

BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> None:
    # The libraries make a million lasting objects as they load, and collecting among them is a
    # fifth of a short run.
    gc.set_threshold(1_000_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its exit status."""
    try:
        from rulewood.cli.commands import execute  # here, so that Ctrl-C is quiet while it loads

        problem = execute(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("rulewood: stopped", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    if problem is None:
        return 0
    print(f"rulewood: {' '.join(problem.splitlines())}", file=sys.stderr)
    return BAD_INPUT
