"""Compile for an H100 what the launchers would launch. That needs no GPU.

The interpreter checks no types, and knows no limit on registers or on shared memory.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

SHARED_MEMORY = 99 * 1024  # the least that a supported GPU gives a program
SPILLED = 256  # bytes a thread: a few addresses may leave the registers, but no tile


def test_every_program_compiles_for_sm_90(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    variables["TRITON_CACHE_DIR"] = str(tmp_path)
    programs = json.loads(subprocess.check_output([sys.executable, __file__], env=variables))
    assert len(programs) == 2 * (2 * 5 + 3)
    for title, program in programs.items():
        assert program["shared"] <= SHARED_MEMORY, title
        assert program["spilled"] <= SPILLED, title
        is_split = bool(re.match("write.* (rbf|poly|sigmoid) torch.float32", title))
        assert program["tensor cores"] == is_split, title


def compile_all(capability):
    import torch
    import triton
    from triton.backends.compiler import GPUTarget

    from suresvm import kernels
    from suresvm.kernels.cuda import points, tiles
    from suresvm.solver.cuda import smo

    class Driver:
        get_current_device = get_current_stream = staticmethod(lambda *_: 0)
        get_current_target = staticmethod(lambda: GPUTarget("cuda", capability, 32))

    def only_compile(function, *arguments, **options):
        compiled = launch(function, *arguments, **options | {"warmup": True})
        found[f"{compiled.name} {case} {dtype}"] = {
            "shared": compiled.metadata.shared,
            "tensor cores": "mma" in compiled.asm["ptx"],
            **resources(compiled.asm["cubin"], triton.knobs.nvidia.cuobjdump.path),
        }

    triton.runtime.driver.set_active(Driver())
    found, launch, triton.JITFunction.run = {}, triton.JITFunction.run, only_compile
    one = torch.zeros(1, 1, dtype=torch.float64)  # Triton turns a count of 1 into a constant
    for dtype in (torch.float32, torch.float64):
        for case in ("rbf", "laplacian", "exponential", "poly", "sigmoid"):
            own = points.Points.of(kernels.BY_NAME[case](), torch.rand(5, 132), dtype)
            tiles.values(own, one, own, one, dtype)
            tiles.weighted_sums(own, one, one[0], one, one)
        for case in (2, 300, smo.WIDEST[dtype]):
            b = torch.zeros(1, case, dtype=torch.float64)
            sets = smo.Sets(torch.zeros(1, case, case, dtype=dtype), b, b, b, b.to(dtype))
            smo.optimised(sets, one[0], one[0].long())
    return found


def resources(cubin, cuobjdump):
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        text = subprocess.check_output([cuobjdump, "-res-usage", file.name], text=True)
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", text).groups()
    return {"registers": int(registers), "spilled": int(stack)}


if __name__ == "__main__":
    print(json.dumps(compile_all(int(sys.argv[1]) if sys.argv[1:] else 90), indent=1))
