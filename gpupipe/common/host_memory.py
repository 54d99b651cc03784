"""How much of the machine's own memory is free."""

import re
from pathlib import Path


def free_host_bytes() -> float:
    """What Linux could give without swapping, within a container's limit. Elsewhere, no bound."""

    def number(path: str, pattern: str) -> float:
        found = Path(path).is_file() and re.search(pattern, Path(path).read_text(), re.MULTILINE)
        return float(found[1]) if found else float("inf")

    system = 1024 * number("/proc/meminfo", r"^MemAvailable: *(\d+)")
    container = number("/sys/fs/cgroup/memory.max", r"(\d+)")
    used = number("/sys/fs/cgroup/memory.stat", r"^anon (\d+)")
    return min(system, container - used) if used < float("inf") else system
