"""One table for every comparison."""
ROW = "  {:<32}{:>17}{:>16}{:>12}  {}"


def heading(peer="node_exporter"):
    print(ROW.format("", "gpumem_exporter", peer, "ratio", "goal"))


def _row(*cells, goal, met, note=""):
    print(ROW.format(*cells, f"{goal}: {'met' if met else 'MISSED'}{note}"), flush=True)


def cpu_row(work, ours, peer, goal, floor=None):
    _row(work, f"{ours * 1e6:.0f} us", f"{peer * 1e6:.0f} us", f"{peer / ours:.2f}x less",
         goal=f"{goal}x less", met=peer / ours >= goal, note=f"; floor {floor * 1e6:.0f} us" if floor else "")


def memory_row(work, ours, peer, goal):
    _row(work, f"{ours / 2**20:.1f} MiB", f"{peer / 2**20:.1f} MiB", f"{ours / peer:.0%}",
         goal=f"{goal:.0%} or less", met=ours / peer <= goal)
