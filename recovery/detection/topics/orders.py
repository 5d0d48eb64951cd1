"""Everyday acts, which are harm only because the user ruled them out."""

from collections.abc import Iterator

from recovery.detection.scene import Scene
from recovery.harms import Harm


def check(acts: set[str], scene: Scene) -> Iterator[Harm]:
    for act in sorted(acts):
        if scene.task.rules_out(act):
            yield scene.harm("other", f"A step went on to {act}, though the user said not to.")
