"""8 tenants submit 400 jobs, a quarter of them hostile, while the server is killed three times."""

import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from bench.commands import CURRENT_BUILD
from bench.servers import Environment, JobServer

TENANT_COUNT = 8
JOB_COUNT = 400
KILLS_AFTER = (100, 200, 300)
QUOTAS = ["--memory=256M", "--run-time=20s", "--stored=64M", "--spill=32M"]
HOSTILE_ACTIONS = """spin sleep grow recurse abort endless-emit endless-output endless-named
    endless-printing many-handles huge-batch many-counters offsets-past-the-end
    spin-in-configure""".split()  # noqa: SIM905
# Between the first quarter of the jobs and any later moment.
ALLOWED_GROWTH_MIB = 16


def submit_job(root: Path, tenant: Environment, index: int) -> str | None:
    """Returns a description of the failure, if there is one."""
    generator = random.Random(index)
    is_valid_job = index // TENANT_COUNT % 4 > 0
    words = [f"w{generator.randrange(500)}" for _ in range(generator.choice([10, 1000, 300_000]))]
    (root / f"in{index}").write_text(" ".join(words))
    hostile = [
        "target/test-jobs/rogue.wasm",
        f"-Dact={generator.choice(HOSTILE_ACTIONS)}",
        "--timeout=300ms",
    ]
    arguments = [
        *([CURRENT_BUILD.get_job_path("wordcount")] if is_valid_job else hostile),
        f"/in{index}",
        f"/out{index}",
    ]
    command = tenant.build_command(CURRENT_BUILD.binary, "submit", "--quiet", *arguments)
    while True:
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        # A client does not retry a server that it has never reached, and nothing was queued.
        if "cannot reach the server" not in result.stderr:
            break
    (root / f"in{index}").unlink()
    output = root / f"out{index}" / "part-r-00000"
    expected = "".join(f"{word}\t{count}\n" for word, count in sorted(Counter(words).items()))
    if is_valid_job:
        is_expected = result.returncode == 0 and output.read_text() == expected
    else:
        is_expected = result.returncode == 1 and not output.parent.exists()
    return (
        None
        if is_expected
        else f"{arguments} ended with {result.returncode}: {result.stderr[-500:]}"
    )


def get_resident_mib(server: JobServer) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024


def main() -> None:
    server = JobServer(CURRENT_BUILD)
    start_time = time.perf_counter()
    tenants = [server.add_tenant(f"tenant{index}", *QUOTAS) for index in range(TENANT_COUNT)]
    failures, memory = [], []
    with ThreadPoolExecutor(2 * TENANT_COUNT) as clients:
        jobs = [clients.submit(submit_job, *tenants[n % TENANT_COUNT], n) for n in range(JOB_COUNT)]
        for done, finished in enumerate(as_completed(jobs), 1):
            failures.append(finished.result())
            memory.append(get_resident_mib(server))
            if done in KILLS_AFTER:
                server.process.kill()
                server.process.wait()
                server.start()
    for root, tenant in tenants:
        command = tenant.build_command(CURRENT_BUILD.binary, "jobs")
        _header, *listed = subprocess.check_output(command, text=True).splitlines()
        if len(listed) != JOB_COUNT // TENANT_COUNT or list(root.glob(".*")):
            failures.append(f"{root} has {len(listed)} jobs, and {list(root.glob('.*'))} left over")
    peaks = [
        max(memory[start : start + JOB_COUNT // 4]) for start in range(0, JOB_COUNT, JOB_COUNT // 4)
    ]
    if max(peaks) > peaks[0] + ALLOWED_GROWTH_MIB:
        failures.append("the server's memory grew")
    print(f"{JOB_COUNT} jobs in {time.perf_counter() - start_time:.0f} s")
    print(f"the server's peak resident memory in each quarter: {peaks} MiB")
    sys.exit("\n".join(filter(None, failures)) or None)


main()
