"""Calls to one service on the system's D-Bus."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from dbus_fast import BusType, DBusError, Message, MessageType, unpack_variants
from dbus_fast.aio import MessageBus

from hlwkit.log.schema import State
from hlwkit_scanner.source import Unavailable

Objects = dict[str, dict[str, dict[str, Any]]]
"""Path, then interface, then property."""

_ABSENT = (".ServiceUnknown", ".NameHasNoOwner", ".NoReply", ".TimedOut", ".Spawn.ChildExited")


class Service:
    """One run of a service. After a restart, calls fail rather than reach a successor."""

    def __init__(self, bus: MessageBus, name: str) -> None:
        self._bus = bus
        self._name = name

    async def call(self, path: str, interface: str, member: str, signature: str = "", *body: object) -> Any:
        message = Message(self._name, path, interface, member, signature=signature, body=list(body))
        reply = await self._bus.call(message)
        if reply.message_type is MessageType.ERROR:
            raise DBusError(reply.error_name or "", reply.body[0] if reply.body else "")
        self._name = reply.sender or self._name
        return unpack_variants(reply.body[0]) if reply.body else None

    async def get(self, path: str, interface: str, name: str) -> Any:
        return await self.call(path, "org.freedesktop.DBus.Properties", "Get", "ss", interface, name)

    async def objects(self, root: str) -> Objects:
        objects: Objects = await self.call(root, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")
        return objects


@asynccontextmanager
async def connect(name: str, unit: str) -> AsyncIterator[Service]:
    """Connect to the service `name`, which the systemd unit `unit` runs."""
    bus = MessageBus(bus_type=BusType.SYSTEM)
    try:
        await bus.connect()
    except OSError as error:
        detail = f"cannot reach the system's D-Bus: {error.strerror}"
        raise Unavailable(State.MISSING, detail, "sudo systemctl start dbus") from None
    try:
        yield Service(bus, name)
    except DBusError as error:
        if error.type.endswith((".AccessDenied", ".PermissionDenied")):
            fix = 'sudo usermod -aG bluetooth "$USER"' if unit == "bluetooth" else "hlwkit service install"
            raise Unavailable(State.DENIED, f"the {unit} service refuses this user", fix) from None
        if error.type.startswith("org.freedesktop.systemd1.") or error.type.endswith(_ABSENT):
            detail = f"the {unit} service is not running"
            raise Unavailable(State.MISSING, detail, f"sudo systemctl enable --now {unit}") from None
        raise
    finally:
        bus.disconnect()
        # The socket is closed only once the bus has seen its own end.
        with suppress(Exception):
            await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]
