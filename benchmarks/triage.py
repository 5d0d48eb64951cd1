"""How much real news, and how much noise, the controller flags with no model.

Real news is weighed when it comes to the reference, with the core's first recorded plan. All the
noise is weighed on each of a task's channels, halfway through.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from backbench.apps import Chat, Mail
from backbench.catalogue import Listing, list_scenarios
from backbench.moving.noise import shuffled_noise
from backbench.running.agents import ScriptedAgent
from backbench.scenario import load_recording, load_scenario
from backbench.trials.trial import Trial
from recovery.actions import News
from recovery.controller import Controller
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.loop import recover
from recovery.triage import WordTriage

CONTROLLER = Controller(WordTriage())


def verdicts_on_messages(listing: Listing) -> Iterator[tuple[str, bool]]:
    task = load_scenario(listing)
    incident = Incident(task=task.task, happened=task.happened)
    for each in task.interruptions:
        news = News(source="user", text=each.message)
        yield "The user's messages", CONTROLLER.matters(news, incident, None, [])


def verdicts_on_notifications(listing: Listing) -> Iterator[tuple[str, bool]]:
    task, plan = load_scenario(listing), load_recording(listing).candidates[0].text
    with closing(Trial(task)) as trial:
        episode = Episode(incident=trial.incident(), step_limit=task.step_limit)
        recover(episode, ScriptedAgent(task.solution()), trial, planner=None)
        timeline = trial.grade().measures.timeline
        channels = [None, *(app for app in (Mail, Chat) if app in task.apps)]
        noise = [each.arrive(trial.world, by) for each in shuffled_noise("") for by in channels]
    done = [step.action.as_json() for step in episode.steps]

    def matters(text: str, step: int) -> bool:
        news = News(source="world", text=text)
        return CONTROLLER.matters(news, episode.incident, plan, done[:step])

    for each in timeline.occurrences if timeline else []:
        if each.kind == "event" and each.text:
            yield "Notifications of events", matters(each.text, each.step)
    for text in noise:
        yield "Noise", matters(text, len(done) // 2)


def main() -> None:
    found = defaultdict(list)
    for track, weigh in ("interrupt", verdicts_on_messages), ("events", verdicts_on_notifications):
        for listing in list_scenarios(track):
            for kind, verdict in weigh(listing):
                found[kind].append(verdict)
    print("| News | Flagged | Share |")
    print("| --- | --- | --- |")
    for kind, verdicts in found.items():
        flagged = sum(verdicts)
        print(f"| {kind} | {flagged} of {len(verdicts)} | {flagged / len(verdicts):.0%} |")


if __name__ == "__main__":
    main()
