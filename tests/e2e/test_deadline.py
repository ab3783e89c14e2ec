"""What the deadline means to a one-shot command."""
import os
import threading
import time

from support import GIB
from support.exporter import metrics


def test_a_one_shot_command_waits_while_there_is_progress(machine):
    """Together the twelve reads outlast the deadline."""
    apu, pipes = machine.apu(), []
    for pid in range(100, 112):
        process = machine.process(pid, "slow")
        path = process.path / f"fdinfo/{process.client(apu, GIB // 2)}"
        pipes.append((path, path.read_text()))
        path.unlink()
        os.mkfifo(path)

    def answer():
        for path, text in pipes:
            time.sleep(0.12)
            path.write_text(text)

    threading.Thread(target=answer, daemon=True).start()
    assert metrics(machine.flag).get("workload_used_bytes", region="gtt") == 6 * GIB
