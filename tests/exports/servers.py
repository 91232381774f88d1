"""Throw-away database servers. Each listens only on a private socket, or on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def postgres_programs():
    """The folder with PostgreSQL's programs, or None."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in reversed(found) if path), None)


@contextmanager
def postgres():
    """The address of a server that lasts for the block."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            command = [postgres_programs() / program, "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "-U", "rulegen", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", settings)
        try:
            yield f"postgresql:///postgres?host={folder}&port=5432&user=rulegen"
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


def mysql_program():
    """MySQL's server, or None. MYSQLD names one that is not on the PATH."""
    return shutil.which(os.environ.get("MYSQLD", "mysqld"))


@contextmanager
def mysql():
    """The address of a server that lasts for the block."""
    import pymysql

    with TemporaryDirectory(dir="/tmp") as folder:
        path = f"{folder}/socket"
        command = [mysql_program(), "--no-defaults", f"--datadir={folder}/data"]
        command += ["--user=root"] * (os.geteuid() == 0)
        command += ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        command += [f"--socket={path}", "--skip-networking", "--mysqlx=OFF", "--skip-log-bin"]
        command += ["--performance-schema=OFF", f"--log-error={folder}/log"]
        with subprocess.Popen(command) as server:
            try:
                while not Path(path).exists():
                    assert server.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.1)
                with pymysql.connect(unix_socket=path, user="root") as connection:
                    connection.query("CREATE DATABASE rulegen")
                yield f"mysql://root@/rulegen?unix_socket={path}"
            finally:
                server.kill()


@contextmanager
def trino(prefix):
    """The port of a server with the catalog `memory`, from conda-forge's `trino-server`."""
    home = Path(prefix, "opt/trino-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        shutil.copytree(home / "plugin/memory", folder / "plugin/memory")  # others slow its start
        (folder / "etc/catalog").mkdir(parents=True)
        (folder / "etc/catalog/memory.properties").write_text("connector.name=memory\n")
        (folder / "etc/config.properties").write_text(
            "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
            f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\n"
        )
        command = [Path(prefix, "bin/java"), "-Xmx4G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        command += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
        command += ["-Dcom.sun.management.jmxremote.host=127.0.0.1"]
        command += ["-cp", home / "lib/*", "io.trino.server.TrinoServer"]
        with subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
            try:
                while "SERVER STARTED" not in (said := (folder / "log").read_text()):
                    assert server.poll() is None, said
                    time.sleep(0.5)
                yield port
            finally:
                server.kill()
