"""A Postgres server of a test's own, which it may crash."""

import os
import shutil
import subprocess
import tempfile

from tests.faults.processes import free_port


class OwnPostgres:
    def __enter__(self):
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder, self._port = tempfile.mkdtemp(prefix="quartile-postgres-"), free_port()
        if self._user:
            shutil.chown(self._folder, self._user)
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "postgres")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -k {self._folder} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-l", f"{self._folder}/log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [program, *arguments, "-D", self._folder]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
