"""Our declarations of NVML, against NVIDIA's own header and link stub."""
import re
import subprocess

import pytest

from real.rigs.cache import cached
from support import REPO
from support.exporter import UNPRIVILEGED, serve

STUB = "lib/stubs/libnvidia-ml.so"
OURS = (REPO / "collectors/nvml_api.h").read_text()
STRUCTS = {"nv_memory_v1": "nvmlMemory_t", "nv_memory_v2": "nvmlMemory_v2_t",
           "nv_process_v1": "nvmlProcessInfo_v1_t", "nv_process_v2": "nvmlProcessInfo_v2_t"}
MEMBERS = {"bytes": "usedGpuMemory", "gpu_instance": "gpuInstanceId", "compute_instance": "computeInstanceId"}
FUNCTIONS = {
    "nvmlInit_v2": "nv_call", "nvmlShutdown": "nv_call", "nvmlDeviceGetHandleByPciBusId_v2": "nv_find",
    "nvmlDeviceGetMemoryInfo": "nv_get_memory_v1", "nvmlDeviceGetMemoryInfo_v2": "nv_get_memory_v2",
    **{f"nvmlDeviceGet{kind}RunningProcesses{suffix}": ours for kind in ("Compute", "Graphics")
       for suffix, ours in (("", "nv_list_v1"), ("_v2", "nv_list_v2"), ("_v3", "nv_list_v2"))},
}


@pytest.fixture(scope="module")
def package():
    def create(folder):
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", "cuda-nvml-dev=13.2"],
                       check=True)

    return cached("nvml", STUB, create)


def check(package, facts, before=""):
    source = (f'#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include "{next(package.rglob("nvml.h"))}"\n'
              f"#include <stddef.h>\n{before}\n" + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts))
    result = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, capture_output=True)
    assert facts and result.returncode == 0, result.stderr


def test_constants(package):
    errors = re.findall(r"^\tNV_(?!SUCCESS)(\w+) =", OURS, re.M)
    assert errors
    check(package, [*(f"(int)NV_{name} == (int)NVML_ERROR_{name}" for name in errors),
                    "(int)NV_SUCCESS == (int)NVML_SUCCESS", "NV_MEMORY_VERSION == nvmlMemory_v2",
                    "NV_NOT_AVAILABLE == (unsigned long long)NVML_VALUE_NOT_AVAILABLE"], OURS)


def test_layouts(package):
    facts = []
    for name, body in re.findall(r"struct (\w+) \{(.*?)\}", OURS, re.S):
        ours, theirs = f"struct {name}", STRUCTS[name]
        facts.append(f"sizeof({ours}) == sizeof({theirs})")
        for member in re.findall(r"(\w+)[,;]", body):
            other = MEMBERS.get(member, member)
            facts.append(f"offsetof({ours}, {member}) == offsetof({theirs}, {other})")
            facts.append(f"__builtin_types_compatible_p(typeof((({ours} *)0)->{member}), "
                         f"typeof((({theirs} *)0)->{other}))")
    check(package, facts, OURS)


def test_signatures(package):
    """With their structs in place of ours, our function types are theirs."""
    types = "\n".join(re.findall(r"^typedef .*?;", OURS, re.M | re.S)).replace("struct nv_device *", "nvmlDevice_t ")
    for ours, theirs in STRUCTS.items():
        types = types.replace(f"struct {ours}", theirs)
    check(package, [f"__builtin_types_compatible_p({ours}, typeof({name}))" for name, ours in FUNCTIONS.items()], types)
    assert set(re.findall(r'"(nvml[A-Z]\w+)"', (REPO / "collectors/nvml_library.c").read_text())) <= set(FUNCTIONS)


def test_the_stub_loads_and_has_no_driver(package, machine):
    machine.nvidia()
    stub = machine.symlink("lib/libnvidia-ml.so.1", package / STUB)
    env = {"LD_LIBRARY_PATH": str(stub.parent)}
    # Root would serve as another user, to whom the cache is closed.
    with serve(machine.flag, "--collector.nvml", env=env, prefix=UNPRIVILEGED) as server:
        assert server.scrape().get("device_used_bytes", region="vram") == "no_driver"
