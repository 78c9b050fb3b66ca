"""Fetch the public files that a recipe names."""

import logging
import tarfile
import tempfile
from pathlib import Path
from typing import Annotated

import msgspec

from asrcore.errors import UserError

log = logging.getLogger(__name__)

_ARCHIVE = ".tar.gz"


class Download(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: Annotated[str, msgspec.Meta(pattern=r"^https?://.+/\w[\w.-]*$")]
    checksum: Annotated[str, msgspec.Meta(pattern=r"^(md5|sha256):[0-9a-f]+$")]

    def fetch(self, folder: Path) -> None:
        """Put the file in `folder`, and unpack NAME.tar.gz into NAME beside it. What is already there is kept."""
        path = folder / self.url.rpartition("/")[2]
        unpacked = path.with_name(path.name.removesuffix(_ARCHIVE))
        if unpacked.exists():
            return
        self._retrieve(path)
        if unpacked != path:
            _unpack(path, unpacked)

    def _retrieve(self, path: Path) -> None:
        import pooch

        try:
            pooch.retrieve(self.url, self.checksum, path.name, path.parent)
        except ValueError:
            remedy = "Try again. If the file has changed, give its new checksum under `downloads` in --config."
            raise UserError("the download does not match its checksum", remedy, self.url) from None
        except OSError as error:
            remedy = "Try again, or give a mirror under `downloads` in --config."
            raise UserError(f"cannot be downloaded: {error}", remedy, self.url) from None


def _unpack(archive: Path, target: Path) -> None:
    """The folder appears whole or not at all."""
    log.info("Unpacking %s", archive)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as temporary:
        try:
            with tarfile.open(archive) as contents:
                contents.extractall(Path(temporary, target.name), filter="data")
        except tarfile.TarError as error:
            raise UserError(f"cannot be unpacked: {error}", "Is it the right file?", archive) from None
        Path(temporary, target.name).rename(target)
