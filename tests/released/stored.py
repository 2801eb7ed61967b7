"""What release fea5b96 stored. `make.py` tells the story behind each value."""

import gzip
import io
import tarfile
from pathlib import Path

FOLDER = Path(__file__).with_name("fea5b96")


def stored(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes())


def unpack(folder, name):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(stored(name))
    return folder / name


def unpack_gateway(folder, database="sqlite"):
    """The gateway that fed this database, with its state and files. Returns its settings file."""
    with tarfile.open(fileobj=io.BytesIO(stored(f"{database}-gateway.tar"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "gateway" / "gateway.toml"


def arrive(path, text):
    """A new file in a watched folder, whole from the start."""
    draft = path.with_suffix(".part")
    draft.write_text(text)
    draft.replace(path)


def sheet_with_the_list_applied(gateway):
    """The list that is out takes Station-2 from 46 to 45 dBm."""
    lines = max((gateway / "sheets").iterdir()).read_text().splitlines(keepends=True)
    return "".join(s.replace(",46,", ",45,") if s.startswith("Station-2") else s for s in lines)


def change_lists(gateway):
    return {path.name: path.read_text() for path in (gateway / "changes").glob("changes-*.csv")}
