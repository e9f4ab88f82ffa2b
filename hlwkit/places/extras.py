"""Libraries that only the `places` extra installs."""

from importlib.util import find_spec

from hlwkit.errors import HlwkitError


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise HlwkitError(f"{purpose} needs {library}: in hlwkit's folder, run pip install '.[places]'")
