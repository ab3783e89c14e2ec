"""resident memory after 1,000 scrapes"""
from bench import report
from bench.contenders import contenders
from bench.measure import memory_bytes
from bench.trees import gpu_machine


def run(folder):
    report.heading()
    for gpus in (1, 8):
        with contenders(gpu_machine(folder / str(gpus), gpus)) as pair:
            for _ in range(1000):
                for player in pair:
                    player.scrape()
            report.memory_row(f"{gpus}-GPU", *(memory_bytes(player.pid) for player in pair), goal=0.6)
