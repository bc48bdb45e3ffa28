"""Real servers on loopback. Each stops when its object is garbage-collected."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from bench.commands import WORK_DIRECTORY, Build, Command, Contender


@dataclass
class Environment:
    """The environment variables of a server. The reference to `server` keeps it running."""

    variables: dict[str, str]
    server: object = None

    def wrap(self, contender: Contender) -> Contender:
        return lambda out: self.build_command(*contender(out))

    def run(self, *command: str | Path) -> None:
        subprocess.run(self.build_command(*command), check=True, stdout=subprocess.DEVNULL)

    def build_command(self, *command: str | Path) -> Command:
        return ["env", *(f"{name}={value}" for name, value in self.variables.items()), *command]

    def move_to_local(self, build: Build, out: Path) -> None:
        """Moves an output from the default store to the same local path."""
        self.run(build.binary, "fs", "get", out, out)
        self.run(build.binary, "fs", "rm", "-r", out)


class ScriptServer(Environment):
    """One of the scripts `with-*`."""

    def __init__(self, script: str) -> None:
        print_environment = "env | grep -E '^(AWS|HADOOP|SPARK|PYSPARK)_'; echo; cat"
        pipe = subprocess.PIPE
        command = [f"scripts/{script}", "sh", "-c", print_environment]
        self._script = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        lines = takewhile(bool, map(str.strip, self._script.stdout or []))
        super().__init__(dict(line.split("=", 1) for line in lines))
        if not self.variables:
            sys.exit(f"{script} did not start")

    def __del__(self) -> None:
        self._script.communicate()


class JobServer:
    """`mapwasm serve`."""

    def __init__(self, build: Build) -> None:
        self.binary = build.binary
        self.address = "127.0.0.1:0"
        WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
        self.directory = Path(tempfile.mkdtemp(prefix="server-", dir=WORK_DIRECTORY))
        self.start()

    def start(self) -> None:
        """A restart listens on the same address."""
        log = self.directory / "log"
        command: Command = [
            self.binary,
            "serve",
            f"--state={self.directory}/state",
            f"--listen={self.address}",
        ]
        with log.open("w") as log_writer, log.open() as log_reader:
            self.process = subprocess.Popen(command, stderr=log_writer)
            text = ""
            while '"url"' not in text or not text.endswith("\n"):
                text += log_reader.readline()
                if self.process.poll() is not None:
                    sys.exit(f"the server did not start:\n{log.read_text()}")
        self.address = json.loads(text.splitlines()[-1])["url"].removeprefix("http://")

    def add_tenant(self, name: str, *quotas: str) -> tuple[Path, Environment]:
        """Returns the tenant's root directory and its client's environment."""
        directories = [f"--state={self.directory}/state", f"--root={self.directory / name}"]
        token = subprocess.check_output(
            [self.binary, "tenant", "add", name, *directories, *quotas], text=True
        )
        variables = {"MAPWASM_SERVER": f"http://{self.address}", "MAPWASM_TOKEN": token.strip()}
        return self.directory / name, Environment(variables, self)

    def __del__(self) -> None:
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.directory)
