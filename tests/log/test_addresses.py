import hashlib
import hmac
import os

import pytest

from hlwkit.errors import InputError
from hlwkit.log.addresses import address_kind, bluetooth_role, canonical
from hlwkit.log.pseudonyms import load_key
from hlwkit.log.schema import Radio


@pytest.mark.parametrize(
    "text", ["0a:1b:02:3d:4e:5f", "0A-1B-02-3D-4E-5F", "0a1B023d4E5f", "0a1b.023d.4e5f", "a:1b:2:3d:4e:5f"]
)
def test_every_spelling_is_one_address(text):
    assert canonical(text) == "0A:1B:02:3D:4E:5F"


@pytest.mark.parametrize("text", ["", "17", "alice", "0a:1b:02:3d:4e", "p0123456789abcdef"])
def test_other_names_are_not_addresses(text):
    assert canonical(text) is None


@pytest.mark.parametrize(
    ("radio", "first_byte", "random", "kind"),
    [
        ("ble", 0x4A, False, "public"),
        ("ble", 0x4A, True, "rotating"),
        ("ble", 0x3F, True, "rotating"),
        ("ble", 0xC0, True, "static"),
        ("ble", 0x80, None, "public"),
        ("ble", 0xC0, None, "static"),
        ("ble", 0x00, None, "rotating"),
        ("classic", 0x4A, None, "public"),
        ("wifi-station", 0xDA, None, "rotating"),
        ("wifi-station", 0xD8, None, "public"),
        ("wifi-ap", 0xDA, None, "static"),
        ("unknown", 0xDA, None, "unknown"),
    ],
)
def test_address_kinds(radio, first_byte, random, kind):
    assert address_kind(Radio(radio), first_byte, random=random) == kind


def test_major_class_gives_the_role():
    assert [bluetooth_role(c) for c in (0x5A020C, 0x38010C, 0x1F00)] == ["phone", "computer", "unknown"]


def test_the_default_key_is_made_once_private_and_used_as_documented(key_file):
    key = load_key()
    assert load_key() == key
    assert os.name != "posix" or key_file.stat().st_mode & 0o777 == 0o600
    digest = hmac.new(bytes.fromhex(key_file.read_text()), b"0A:1B:02:3D:4E:5F", hashlib.sha256).hexdigest()
    assert key.pseudonym("0A:1B:02:3D:4E:5F") == "p" + digest[:16]
    assert key.secret.hex() not in repr(key)


def test_a_named_key_must_exist_and_be_whole(tmp_path):
    with pytest.raises(InputError, match="no such key"):
        load_key(tmp_path / "study.key")
    (tmp_path / "study.key").write_text("abcd")
    with pytest.raises(InputError, match="not a key"):
        load_key(tmp_path / "study.key")
