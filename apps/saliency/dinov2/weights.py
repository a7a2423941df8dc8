"""Where the backbone's weights come from: the Hugging Face hub, or a folder that the user names."""

import hashlib
import os
from pathlib import Path

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"  # the heads fit these weights alone
FOLDER_VARIABLE = "SSPX_DINOV2"


class BackboneUnavailableError(OSError):
    """DINOv2's weights are not on this machine, and cannot be downloaded."""


def locate() -> Path:
    """The file of weights. It is downloaded once, into the hub's own cache, unless a folder is named."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        return _checked(Path(folder, FILE))
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(cached)
    try:
        # One request first: with no network, the download would retry for half a minute in every process.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION))
        return Path(hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the hub's client passes on the errors of its HTTP library, which differ by version
        raise BackboneUnavailableError(
            f"{REPOSITORY} could not be downloaded ({type(error).__name__}); run `sspx warmup` when online, "
            f"or set {FOLDER_VARIABLE} to a folder that holds its {FILE}"
        ) from error


def _checked(path: Path) -> Path:
    """A folder that the user named is never passed over in silence, so its faults are not a mere unavailability."""
    if not path.is_file():
        raise ValueError(f"{FOLDER_VARIABLE} names {path.parent}, which has no {FILE}; copy it from {REPOSITORY}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise ValueError(f"{path} is not the {FILE} of {REPOSITORY} at revision {REVISION[:7]}; copy it again")
    return path
