"""The plan that a trial carried out."""

import hashlib
import json

from backbench.compare.records import FollowedPlan
from backbench.stored.results import TrialResult


def followed_plan(result: TrialResult) -> FollowedPlan | None:
    episode, offered = result.episode, result.opening and result.opening.candidates
    if result.status == "error" or not (episode and episode.plan and episode.execution and offered):
        return None
    # Once news has come, the outcome says little about the first plan.
    if result.conditions and not result.conditions.undisturbed:
        return None
    incident = episode.incident
    # Not the look-around's output: each trial repeats it, and may see another time or pid.
    shared = [
        result.scenario,
        incident.task,
        incident.happened,
        [step.action.as_json() for step in incident.evidence],
        [plan.text for plan in offered.plans],
    ]
    return FollowedPlan(
        text=episode.plan.text,
        situation=incident.situation(),
        opening=hashlib.sha256(json.dumps(shared).encode()).hexdigest()[:32],
    )
