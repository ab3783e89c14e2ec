"""What the tests that drive the program from outside share."""
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
