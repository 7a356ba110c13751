"""A script that runs one Python command line, and prints its resource usage as JSON.

On Linux, the peak memory of a new process is at least that of its parent, so this parent imports no large library.
"""

import json
import subprocess
import sys
import time


def measure_process(arguments: list[str]) -> dict[str, float]:
    """Run Python with `arguments`, and return its usage by quantity. If it fails, exit with the same status.

    The CPU time includes worker processes, and the memory is that of the largest process.
    """
    start_time = time.perf_counter()
    process = subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=False)
    usage_by_quantity = {"seconds": time.perf_counter() - start_time}
    if process.returncode:
        sys.exit(process.returncode)
    if sys.platform != "win32":
        import resource

        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        usage_by_quantity["CPU seconds"] = usage.ru_utime + usage.ru_stime
        usage_by_quantity["GB at peak"] = usage.ru_maxrss * bytes_per_unit / 1e9
    return usage_by_quantity


if __name__ == "__main__":
    print(json.dumps(measure_process(sys.argv[1:])))
