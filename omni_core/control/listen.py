"""What `omni run --host --port --share` asked for."""

import attrs


@attrs.frozen
class Listen:
    """A frontend that opens a port takes `Listen | None`. None leaves a choice to its settings."""

    host: str | None = None
    port: int | None = None
    share: bool = False  # on the local network, and always with TLS
