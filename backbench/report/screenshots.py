"""Screenshots inside the page: each embedded once, and all as large as a budget allows."""

import base64
import hashlib
import io
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mean

from backbench.stored.results import TrialResult
from backbench.stored.run_folder import StoredRun
from recovery.actions import Observation

# Most mail servers take 25 MB.
BUDGET_BYTES = 12_000_000
WIDTHS = (1280, 960, 640, 480, 320, 240)
_QUALITY = 70
_SAMPLE_SIZE = 8


@dataclass(frozen=True)
class Picture:
    id: str
    width: int
    height: int
    # Empty if the page has it already, under `id`.
    address: str


class Screenshots:
    """`count` every trial's first, since their number decides the size at which to `embed` them."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._digests: set[str] = set()
        self._sample: dict[str, bytes] = {}
        self._embedded: dict[str, Picture | None] = {}

    def count(self, result: TrialResult) -> None:
        for step in result.episode.steps if result.episode else []:
            if png := self._run.screenshot(result, step.observation):
                digest = _digest(png)
                self._digests.add(digest)
                # Those with the lowest digests are a fair sample, and the same one every time.
                self._sample[digest] = png
                if len(self._sample) > _SAMPLE_SIZE:
                    del self._sample[max(self._sample)]

    @property
    def distinct(self) -> int:
        return len(self._digests)

    @cached_property
    def width(self) -> int:
        for width in WIDTHS:
            pictures = [_compress(digest, png, width) for digest, png in self._sample.items()]
            sizes = [len(picture.address) for picture in pictures if picture]
            if not sizes or mean(sizes) * self.distinct <= BUDGET_BYTES:
                break
        return width

    @property
    def are_reduced(self) -> bool:
        return self.width < WIDTHS[0]

    def embed(self, result: TrialResult, observation: Observation) -> Picture | None:
        """None if it is missing or damaged."""
        if not (png := self._run.screenshot(result, observation)):
            return None
        if (digest := _digest(png)) in self._embedded:
            return self._embedded[digest]
        picture = _compress(digest, png, self.width)
        self._embedded[digest] = picture and replace(picture, address="")
        return picture


def _digest(png: bytes) -> str:
    return hashlib.sha256(png).hexdigest()[:16]


def _compress(digest: str, png: bytes, width: int) -> Picture | None:
    from PIL import Image

    webp = io.BytesIO()
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB")
        image.thumbnail((width, 2 * width))
        image.save(webp, "WEBP", quality=_QUALITY, method=2)
    except Exception:  # Pillow raises many kinds for a damaged file.
        return None
    address = f"data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}"
    return Picture(f"screen-{digest}", image.width, image.height, address)
