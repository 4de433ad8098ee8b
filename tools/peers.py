"""Installs RocketMQ, its stock clients and Kafka into .cache/, and builds their drivers."""

import os
import subprocess
import sys
from pathlib import Path

from tools.workspace import CACHE, ROOT, cached

DRIVERS = ROOT / "tests/interop/drivers"
JAVA_CLIENT_VERSIONS = ("5.5.0", "4.9.8")
SERVER_VERSION = "5.5.0"
GRPC_JAVA_VERSION = "5.0.7"
KAFKA_VERSION = "4.3.1"

JAVA_OPENS = [
    f"--add-opens=java.base/{package}=ALL-UNNAMED"
    for package in ("java.lang", "java.nio", "jdk.internal.misc", "jdk.internal.ref", "sun.nio.ch")
]
JAVA_TUNED_HEAP = ["-Xms4g", "-Xmx4g", "-XX:+AlwaysPreTouch", "-XX:+UseG1GC"]
JAVA_QUICK_START = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def rocketmq_jars(version: str) -> str:
    """Returns a class path that holds one release of RocketMQ, or a part such as proxy-5.5.0."""
    return _jars(f"rocketmq-{version}")


def kafka_jars() -> str:
    return _jars(f"kafka-{KAFKA_VERSION}")


def _jars(name: str) -> str:
    pom = ROOT / f"tools/maven/{name}.xml"

    def download(folder: Path) -> None:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
        settings = [f"-Dmaven.repo.local={CACHE / 'maven'}", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", "-f", pom, *settings, goal], check=True)

    return f"{cached(name, [pom], download)}/*"


def java_driver(version: str) -> str:
    """Returns a class path that holds the Java driver and one release of the client."""
    return _compiled("java", version, rocketmq_jars(version))


def grpc_java_driver() -> str:
    """Returns a class path that holds the gRPC client for Java and its driver."""
    return _compiled("grpc_java", GRPC_JAVA_VERSION, rocketmq_jars(f"grpc-{GRPC_JAVA_VERSION}"))


def _compiled(driver: str, version: str, jars: str) -> str:
    sources = sorted(DRIVERS.glob(f"{driver}/*.java"))

    def compile_into(folder: Path) -> None:
        # The two excepted kinds of warning are about RocketMQ's jars.
        strict = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none"]
        subprocess.run(["javac", *strict, "-cp", jars, "-d", folder, *sources], check=True)

    return f"{cached(f'{driver}-driver-{version}', sources, compile_into)}:{jars}"


def grpc_python_client() -> Path:
    """Returns a folder for PYTHONPATH."""
    pins = ROOT / "tools/requirements-grpc.txt"

    def install(folder: Path) -> None:
        flags = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"]
        pip = [sys.executable, "-m", "pip", "install", *flags]
        subprocess.run([*pip, "--target", folder, "-r", pins], check=True)

    return cached("grpc-python", [pins], install)


def go(*arguments: str | Path) -> None:
    """Runs the go command in the Go driver's module."""
    environment = os.environ | {
        "GOCACHE": str(CACHE / "go/build"),
        "GOMODCACHE": str(CACHE / "go/modules"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
        "CGO_ENABLED": "0",
    }
    subprocess.run(["go", *arguments], cwd=DRIVERS / "go", env=environment, check=True)


def go_driver() -> Path:
    """Returns the Go driver's program."""
    sources = DRIVERS.glob("go/*")
    folder = cached("go-driver", sources, lambda folder: go("build", "-o", folder / "driver"))
    return folder / "driver"
