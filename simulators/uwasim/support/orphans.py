"""Ending a worker whose parent has gone. A user's model imports this, so it must stay light."""

import os
import threading
import time

_CHECK_S = 0.5


def end_with(parent: int) -> None:
    """A parent that is killed outright cannot end its workers, so each one watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_CHECK_S)
        os._exit(1)

    if os.name == "posix":  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()
