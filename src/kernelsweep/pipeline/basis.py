"""What a study's dataset was made from. While that is unchanged, a run need not read the store."""

from contextlib import suppress

from pydantic import BaseModel

from kernelsweep.files import write_text
from kernelsweep.store import listing
from kernelsweep.study.folders import Folders


class Basis(BaseModel):
    run: str
    digest: str  # Of the plan.
    files: str  # The store's fingerprint.
    counts: dict[str, int]  # Each target's points.

    def save(self, folders: Folders, study: str) -> None:
        write_text(folders.basis(study), self.model_dump_json())


def current(folders: Folders, study: str, digest: str) -> Basis | None:
    with suppress(FileNotFoundError, ValueError):
        last = Basis.model_validate_json(folders.basis(study).read_bytes())
        present = folders.seal(study, last.run).exists() and folders.manifest(study).exists()
        if present and (last.digest, last.files) == (digest, listing.fingerprint(folders.store(study))):
            return last
    return None
