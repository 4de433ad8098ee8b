"""A broker that `./dev bench` compares, and how it is brought into a state fit to measure."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tools.security import ACCESS_CONF, Identity, Tls
from tools.servers import Flush, Servable, Site
from tools.session import Session, milliseconds


@dataclass(frozen=True)
class Contender:
    # The key in options and in JSON.
    name: str
    title: str
    implementation: Servable
    # A JVM is slow until it has compiled its hot paths. Warming it is too dear to repeat, so such
    # a broker is kept for as long as its settings hold; any other starts afresh for every run.
    warmup_seconds: float = 0
    session_type: type[Session] = Session

    @contextmanager
    def session(
        self, flush: Flush, generator: Path, directory: Path, *, is_secure: bool = False
    ) -> Iterator[Session]:
        """Starts the broker on an empty store, warms it, and leaves nothing behind."""
        os.sync()
        with (
            tempfile.TemporaryDirectory(prefix=f"bench-{self.name}-", dir=directory) as folder,
            ExitStack() as cleanup,
        ):
            site = Site(Path(folder), flush)
            if is_secure:
                identity = Identity.new_authority(site.folder, "authority").issue("broker")
                site = replace(site, broker_conf=ACCESS_CONF, tls=Tls(identity))
            session = self.session_type(self.implementation, site, generator, cleanup)
            session.start_server()
            if site.tls:
                session.admit_sender(site.tls.identity.authority)
            if self.warmup_seconds > 0:
                session.load(duration=milliseconds(self.warmup_seconds))
            yield session
