"""The shipped alert rules."""
import yaml

from support import REPO

FILE = REPO / "alerts/rules.yml"
RULES = [rule for group in yaml.safe_load(FILE.read_text())["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
