"""A login node in small: RHEL 8's glibc 2.28, a shell, git and Python, and a user without rights.

It has no compiler and no apt, and of libraries only those that manylinux takes for granted.
"""

import os
import re
import shutil

from tests.system.install.installed import make_environment, run

TOOLS = ["bash", "coreutils", "diffutils", "findutils", "git", "grep", "gzip", "sed"]
# What it takes to reach the registries from this machine.
NETWORK_FILES = ["/etc/hosts", "/etc/pip.conf", "/etc/resolv.conf", "/etc/ssl"]
NETWORK_VARIABLES = re.compile(r"(?i).*_proxy|.*CA_BUNDLE|SSL_CERT_.*|PIP_(CERT|.*INDEX_URL)")


class Cluster:
    def __init__(self, directory):
        self.directory = directory
        self.root, self.home = directory / "root", directory / "home"
        packages = [*TOOLS, "micromamba", "python=3.10", "sysroot_linux-64=2.28"]
        self.tools = make_environment(directory / "tools", *packages)
        shutil.copytree(next(self.tools.glob("*/sysroot/lib64")), self.root / "lib64", True)
        for name in "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1":
            shutil.copy(self.tools / "lib" / name, self.root / "lib64")
        for name in "usr/bin", "opt/micromamba", "etc", "tmp":
            (self.root / name).mkdir(parents=True)
        for tool in self.tools.glob("bin/*"):
            place = "opt/micromamba" if tool.name == "micromamba" else "usr/bin"
            (self.root / place / tool.name).symlink_to(tool)
        (self.root / "usr/bin/sh").symlink_to("bash")
        (self.root / "bin").symlink_to("usr/bin")
        (self.root / "etc/passwd").write_text("user:x:1000:1000::/home/user:/bin/bash\n")
        (self.root / "etc/group").write_text("user:x:1000:\n")
        self.home.mkdir()

    def run(self, script, status=0):
        """Runs a shell's commands in the user's home."""
        box = ["bwrap", "--unshare-user", "--uid", 1000, "--gid", 1000, "--die-with-parent"]
        for name in "lib64", "usr", "bin", "opt", "etc/passwd", "etc/group":
            box += ["--ro-bind", self.root / name, f"/{name}"]
        for name in *NETWORK_FILES, self.tools:
            box += ["--ro-bind-try", name, name]
        box += ["--bind", self.home, "/home/user", "--chdir", "/home/user"]
        box += ["--bind", self.root / "tmp", "/var/tmp", "--proc", "/proc", "--dev", "/dev"]
        env = {name: text for name, text in os.environ.items() if NETWORK_VARIABLES.fullmatch(name)}
        if "SSL_CERT_FILE" in env:
            # conda-forge's micromamba trusts only its own bundle otherwise.
            env["MAMBA_SSL_VERIFY"] = env["SSL_CERT_FILE"]
        env |= {"HOME": "/home/user", "TMPDIR": "/var/tmp"}
        return run(*box, "bash", "-ec", script, env=env, status=status)
