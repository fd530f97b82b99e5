"""Runs the command `tnio` of the build."""

import json
import os
import resource
import subprocess

from tests.support.libhdf5 import excess_of_libhdf5
from tests.support.paths import BUILD

SANITIZED = bool(os.environ.get("TNIO_SANITIZE"))


def cap_resources(seconds, size):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_AS, (size, size))


class Tnio:
    """Runs the command. `capped=True` allows it one CPU second and 64 MiB of address space, and
    `capped=(seconds, bytes)` that much. A larger build of libhdf5 gets its excess on top."""

    binary = BUILD / "bin" / "tnio"

    def run(self, *args, env=None, capped=False, **options):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("TNIO_")}
        # Sanitizers reserve terabytes of address space, so only plain builds can be capped.
        if capped and not SANITIZED:
            seconds, size = (1, 64 << 20) if capped is True else capped
            size += excess_of_libhdf5()
            options["preexec_fn"] = lambda: cap_resources(seconds, size)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stderr", subprocess.PIPE)
        return subprocess.run(
            [self.binary, *map(str, args)], env=clean | (env or {}), timeout=300, **options
        )

    def __call__(self, *args, **options):
        """Expect success, and return the standard output as text."""
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def refuses(self, *args, status=1, **options):
        """Expect this exit status and one of the command's own messages, and return that."""
        done = self.run(*args, **options)
        message = done.stderr.decode()
        assert done.returncode == status, message
        assert message.startswith("tnio: ") and "Sanitizer" not in message, message
        assert "runtime error" not in message, message
        return message

    def info(self, *args, **options):
        return json.loads(self("info", "--json", *args, **options))
