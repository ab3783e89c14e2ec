"""What `make install` puts beside the program, checked by the programs that read it."""
import os
import re
import shlex
import subprocess

import pytest

from support import REPO
from support.exporter import BINARY, run

UNIT = "gpumem-exporter.service"
# Each prints what the shell would offer for a line that ends in the word being typed.
SHELLS = {
    "bash": """. usr/share/bash-completion/completions/gpumem_exporter; COMP_WORDS=({line})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _gpumem_exporter gpumem_exporter "${{COMP_WORDS[-1]}}"
        printf '%s\\n' "${{COMPREPLY[@]}}" """,
    "fish": """source usr/share/fish/vendor_completions.d/gpumem_exporter.fish; complete -C "{typed}" """,
    # Its completion runs only on a terminal, so these two functions stand in for the system's.
    "zsh": """fpath=(usr/share/zsh/site-functions); autoload _gpumem_exporter; words=({line}); CURRENT=$#words
        PREFIX=$words[-1]; compset() {{ false }}; _describe() {{ print -rl -- ${{(P)2}} }}; _gpumem_exporter""",
}


def install(root):
    build = root.with_name("build")
    if not build.exists():
        build.mkdir()
        (build / "gpumem_exporter").symlink_to(BINARY)
    subprocess.run(["make", "-s", "-C", REPO, "-o", build / "gpumem_exporter", "install", f"BUILD={build}",
                    f"DESTDIR={root}", "PREFIX=/usr"], check=True)
    return root


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed") / "root")


def names_under(heading, *command):
    section = re.search(rf"^{heading}.*\n((?:  .*\n)+)", run(*command, "--help", "--no-collector.discovery").stdout,
                        re.MULTILINE)
    return set(re.findall(r"^  ([^ =]+)", section[1], re.MULTILINE))


def test_the_man_page_has_every_command_flag_and_collector(root):
    man = subprocess.run(["man", "--warnings", "-l", root / "usr/share/man/man1/gpumem_exporter.1"], check=True,
                         capture_output=True, text=True, env={**os.environ, "LC_ALL": "C.UTF-8", "MANWIDTH": "200"})
    assert not man.stderr and "@" not in man.stdout
    parts = re.split(r"^(?:   )?(\S+).*\n", man.stdout, flags=re.MULTILINE)
    entries = {title: set(re.findall(r"^ +([^ =\n]+)", text, re.MULTILINE))
               for title, text in zip(parts[1::2], parts[2::2])}
    assert names_under("Collectors") <= entries["COLLECTORS"]
    for command in names_under("Commands"):
        assert names_under("Flags", command) == {name for name in entries[command] | entries["OPTIONS"]
                                                 if name.startswith("--")}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_offers_every_command_flag_and_collector(root, shell, tmp_path):
    def offers(*words):
        words = ["gpumem_exporter", *words]
        script = SHELLS[shell].format(line=shlex.join(words), typed=" ".join(words))
        output = subprocess.check_output([shell, "-c", script], cwd=root, text=True,
                                         env={"PATH": f"{root}/usr/bin:/usr/bin:/bin", "HOME": tmp_path})
        return set(re.findall(r"^[^=:\s]+", output, re.MULTILINE))

    switches = {f"--{no}collector.{name}" for name in names_under("Collectors") for no in ("", "no-")}
    assert names_under("Commands") <= offers("")
    assert offers("--") == names_under("Flags") | switches
    for command in names_under("Commands"):
        assert offers(command, "--") == names_under("Flags", command) | switches


@pytest.mark.parametrize("drop_ins", [False, True])
def test_systemd_accepts_the_unit_and_scores_it_well(tmp_path, drop_ins):
    root = install(tmp_path / "root")
    if drop_ins:
        subprocess.run(["cp", "-r", root / "usr/share/gpumem_exporter/systemd",
                        root / f"usr/lib/systemd/system/{UNIT}.d"], check=True)
    analyze = ["systemd-analyze", f"--root={root}", "--no-pager"]
    subprocess.run([*analyze, "verify", "--recursive-errors=no", "--man=no", UNIT], check=True)
    subprocess.run([*analyze, "security", "--offline=true", f"--threshold={30 if drop_ins else 25}", UNIT], check=True)


def test_the_example_configuration_loads_with_its_examples_turned_on(root, machine, ollama, tmp_path):
    example = (root / "etc/gpumem_exporter/config.yaml").read_text()
    config = tmp_path / "config.yaml"
    config.write_text(re.sub(r"http://\S+", ollama.url, re.sub(r"^#(?! \w)", "", example, flags=re.MULTILINE)))
    output = run("metrics", machine.flag, f"--config.file={config}").stdout
    assert 'server="desk"' in output and 'tenant="speech"' in output


def test_installing_again_keeps_the_configuration(tmp_path):
    root = install(tmp_path / "root")
    edited = [root / "etc/gpumem_exporter/config.yaml", root / "etc/default/gpumem-exporter"]
    for path in edited:
        path.write_text("# mine\n")
    install(root)
    assert [path.read_text() for path in edited] == ["# mine\n"] * 2
