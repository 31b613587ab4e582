"""Use a CPU's cores for separate pieces of work.

torch's own threads share out each small operation, and spin while they wait for each other. That gains little on an
idle machine, and on a busy one it is many times slower than one thread.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch


def separate_threads(count: int, cores_each: int = 1) -> ThreadPoolExecutor:
    """A pool in each of whose threads torch takes `cores_each`. All other threads keep their setting."""
    before, all_set = torch.get_num_threads(), threading.Barrier(count + 1)

    def set_up() -> None:
        torch.get_num_threads()  # A thread's first use of torch would otherwise undo the setting.
        torch.set_num_threads(cores_each)
        all_set.wait()

    pool = ThreadPoolExecutor(count)
    for _ in range(count):
        pool.submit(set_up)
    all_set.wait()
    torch.set_num_threads(before)  # The last setting is also that of every later thread.
    return pool
