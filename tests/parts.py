"""PostgreSQL, an S3 server and the compose file's services, as real processes on loopback."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import quote

import httpx
import psycopg
import yaml
from obstore.store import S3Store

from support import ROOT, ProcessTree, alive, program, unique, until, unused_port

POSTGRES_FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


def clean_environment():
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("FITSERVE_", "AWS_", "PG"))}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}", "no_proxy": "127.0.0.1"}


def fitting(owner):
    """The processes of the jobs or tasks of a `Server` or `Process`. They are in groups of their own."""
    found = []
    for process in alive(owner.descendants()):
        with suppress(ProcessLookupError):
            found += [process] * (os.getpgid(process.pid) != os.getpgid(0))
    return found


class Process(ProcessTree):
    """A program that can be killed and started again. Use it in a `with` block."""

    def __init__(self, command, log, env=None, healthy=lambda: True, **options):
        self.command, self.log, self.healthy = [str(word) for word in command], log, healthy
        self.options = options | {"env": clean_environment() | (env or {})}

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return self.healthy()

    def ready(self):
        until(self.is_ready, 240)
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def succeeds(command):
    return lambda: subprocess.run(command, env=clean_environment(), capture_output=True).returncode == 0


class Postgres(Process):
    def __init__(self, user="fitserve", password=None, port=None):
        self.user, self.password, self.port = user, password or secrets.token_hex(8), port or unused_port()
        initdb, postgres, is_ready = (program(name, *POSTGRES_FOLDERS) for name in ("initdb", "postgres", "pg_isready"))
        self.folder = Path(mkdtemp(prefix="postgres-"))
        (self.folder / "password").write_text(self.password)
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        set_up = [initdb, "data", "-U", user, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run(set_up, check=True, capture_output=True, **options)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        healthy = succeeds([is_ready, "-h", "127.0.0.1", "-p", str(self.port)])
        super().__init__(command, self.folder / "log", healthy=healthy, **options)

    def url(self, database):
        return f"postgresql://{self.user}:{quote(self.password, safe='')}@127.0.0.1:{self.port}/{database}"

    def database(self, name=None):
        """The URL of a new, empty database."""
        self.ready()
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := name or unique())}")
        return self.url(name)

    def __exit__(self, *_):
        # Told to quit, it gives back its shared memory.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


class S3(Process):
    """SeaweedFS. `variables` name it and give credentials, so that a client looks for neither anywhere else."""

    def __init__(self, folder):
        (folder := folder / "s3").mkdir()
        self.port, secret = unused_port(), secrets.token_hex(16)
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": secret,
        }
        identity = {"name": "tests", "credentials": [{"accessKey": "tests", "secretKey": secret}], "actions": ["Admin"]}
        (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        flags = {f"{part}.port{kind}": unused_port() for part in parts for kind in ("", ".grpc")}
        flags |= {"s3.port": self.port, "s3.port.iceberg": 0, "s3.config": "identities.json", "dir": "."}
        flags |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "master.peers": "none"}
        flags |= {"master.volumeSizeLimitMB": 64, "volume.max": 100, "volume.minFreeSpace": "100MiB"}
        flags |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
        command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        self.filer = f"http://127.0.0.1:{flags['filer.port']}"
        super().__init__(command, folder / "log", healthy=self.has_bucket, cwd=folder)

    def has_bucket(self):
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=30) as http:
            http.get(self.variables["AWS_ENDPOINT_URL"])
            return http.put(f"{self.filer}/buckets/tests/ready", content=b"." * 2048).is_success

    def storage(self):
        """The URL of a new, empty prefix."""
        self.ready()
        return f"s3://tests/{unique()}"

    def blobs(self, url):
        config = {name.lower(): value for name, value in self.variables.items() if name != "AWS_ALLOW_HTTP"}
        bucket = S3Store.from_url(url, config=config, client_options={"allow_http": True})
        return {found["path"].rpartition("/")[0] for found in bucket.list().collect()}


class Compose:
    """The services of docker-compose.yml, with its own commands, variables and health checks.

    Only addresses change: every host becomes loopback, and every port a free one.
    """

    def __init__(self, folder, **variables):
        self.folder, self.variables = folder, {"POSTGRES_PASSWORD": secrets.token_hex(8) + "@/%"} | variables
        self.text = re.sub(r"\$\{(\w+):([-?])([^}]*)\}", self.substitute, (ROOT / "docker-compose.yml").read_text())
        self.ports = {port: unused_port() for port in ("5432", "8000", "8786", "8787")}

    def substitute(self, match):
        name, operator, default = match.groups()
        return str(self.variables[name] if operator == "?" else self.variables.get(name, default))

    def service(self, name):
        ports, services = self.ports | {"8788": unused_port()}, yaml.safe_load(self.text)["services"]
        described = re.sub(rf"\b({'|'.join(services)})(?=:\d)", "127.0.0.1", json.dumps(services[name]))
        return json.loads(re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), described))

    def process(self, name, **more):
        service = self.service(name)
        _, checker, *arguments = service["healthcheck"]["test"]
        healthy = succeeds([program(checker, *POSTGRES_FOLDERS), *arguments])
        variables = service.get("environment", {})
        if name == "postgres":
            database = Postgres(variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"], self.ports["5432"])
            database.healthy = healthy
            return database
        (place := self.folder / f"{name}-{unique()}").mkdir()
        # What the image would set.
        variables |= {"FITSERVE_DATA_DIR": str(place / "data"), "FITSERVE_PORT": str(self.ports["8000"])}
        variables |= {"DASK_TEMPORARY_DIRECTORY": str(place)}
        return Process(service["command"], place / "log", variables | more, healthy, cwd=place)

    @property
    def scheduler_address(self):
        return self.service("api")["environment"]["FITSERVE_DASK_SCHEDULER"]


@contextmanager
def backends(folder):
    """Settings for a service. With TESTS_ON_CLUSTER set, they name a new PostgreSQL, S3 server and Dask cluster."""
    if not os.environ.get("TESTS_ON_CLUSTER"):
        yield {}
        return
    compose = Compose(folder)
    with ExitStack() as stack:
        postgres, s3 = stack.enter_context(Postgres()), stack.enter_context(S3(folder))
        for name in "scheduler", "worker", "worker":
            stack.enter_context(compose.process(name)).ready()
        os.environ.update(s3.variables)
        settings = {"database_url": postgres.database(), "storage_url": s3.storage()}
        yield settings | {"dask_scheduler": compose.scheduler_address}
