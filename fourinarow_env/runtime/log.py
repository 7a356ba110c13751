"""The `fourinarow` logger, through which every package reports.

Its messages describe assumptions about the user's data, so they go to standard error without any configuration.
`INFO` is progress and status. `WARNING` is data or an agent that was excluded or interpreted by assumption.
"""

import logging
import sys
import time


class _StandardErrorHandler(logging.Handler):
    """Writes to the current `sys.stderr`, which a progress bar replaces in order to print above itself."""

    last_emit_time = 0.0  # by `time.monotonic`

    def emit(self, record: logging.LogRecord) -> None:
        self.last_emit_time = time.monotonic()
        print(self.format(record), file=sys.stderr, flush=True)


default_handler = _StandardErrorHandler()

logger = logging.getLogger("fourinarow")
logger.addHandler(default_handler)
logger.propagate = False  # a handler on the root logger would print each message again
if logger.level == logging.NOTSET:  # keep a level that the user set before importing this package
    logger.setLevel(logging.INFO)
