"""Users and certificates, in the forms that both Ramjet and RocketMQ take."""

import json
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

AUTH_PACKAGE = "org.apache.rocketmq.auth"


@dataclass(frozen=True)
class User:
    name: str
    secret: str

    @property
    def inner_credentials(self) -> str:
        """The value of RocketMQ's innerClientAuthenticationCredentials."""
        return json.dumps({"accessKey": self.name, "secretKey": self.secret})

    def save_secret(self, folder: Path) -> Path:
        path = folder / f"{self.name}.secret"
        path.touch(mode=0o600)
        path.write_text(self.secret + "\n")
        return path


ADMIN = User("admin", "secret-of-the-admin")

# The lines of broker.conf that turn access control on, with ADMIN as the servers' own user.
ACCESS_CONF = {
    "authenticationEnabled": "true",
    "authorizationEnabled": "true",
    "authenticationMetadataProvider": (
        f"{AUTH_PACKAGE}.authentication.provider.LocalAuthenticationMetadataProvider"
    ),
    "authorizationMetadataProvider": (
        f"{AUTH_PACKAGE}.authorization.provider.LocalAuthorizationMetadataProvider"
    ),
    "innerClientAuthenticationCredentials": ADMIN.inner_credentials,
}

# RocketMQ at its fastest: it checks a connection once a minute, and not each request.
CACHED_CHECKS_CONF = {
    f"{check}Strategy": f"{AUTH_PACKAGE}.{check}.strategy.Stateful{check.title()}Strategy"
    for check in ("authentication", "authorization")
}


@dataclass(frozen=True)
class Identity:
    """A certificate for 127.0.0.1, its key, and the authority that vouches for it."""

    certificate: Path
    key: Path
    authority: Path

    @classmethod
    def new_authority(cls, folder: Path, name: str) -> Self:
        certificate, key = _certify(folder, name)
        return cls(certificate, key, certificate)

    def issue(self, name: str) -> Self:
        certificate, key = _certify(
            self.certificate.parent,
            name,
            *("-CA", self.certificate, "-CAkey", self.key),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"),
        )
        return type(self)(certificate, key, self.certificate)

    def client_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.authority)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def java_client_options(self) -> list[str]:
        """With these, RocketMQ's clients use TLS, verify the server, and show this certificate."""
        return [
            "-Dtls.enable=true",
            "-Dtls.test.mode.enable=false",
            "-Dtls.client.authServer=true",
            f"-Dtls.client.trustCertPath={self.authority}",
            f"-Dtls.client.certPath={self.certificate}",
            f"-Dtls.client.keyPath={self.key}",
        ]


@dataclass(frozen=True)
class Tls:
    """Servers that have a real certificate, and take no plain connection."""

    identity: Identity
    requires_certificate: bool = False

    def ramjet_settings(self) -> dict[str, object]:
        settings: dict[str, object] = {
            "tls.mode": "enforcing",
            "tls.certificate": self.identity.certificate,
            "tls.key": self.identity.key,
            "tls.authority": self.identity.authority,
        }
        if self.requires_certificate:
            settings |= {"tls.client_auth": "require"}
            settings |= {"tls.client_authority": self.identity.authority}
        return settings

    def java_options(self) -> list[str]:
        options = [
            *self.identity.java_client_options(),
            "-Dtls.server.mode=enforcing",
            f"-Dtls.server.certPath={self.identity.certificate}",
            f"-Dtls.server.keyPath={self.identity.key}",
        ]
        if self.requires_certificate:
            options += ["-Dtls.server.need.client.auth=require", "-Dtls.server.authClient=true"]
            options += [f"-Dtls.server.trustCertPath={self.identity.authority}"]
        return options


def _certify(folder: Path, name: str, *options: str | Path) -> tuple[Path, Path]:
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"openssl req -x509 -noenc -days 2 -subj /CN={name}"
    request += " -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    files: list[str | Path] = ["-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *files, *options], check=True, capture_output=True)
    return certificate, key
