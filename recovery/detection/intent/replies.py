"""A reply that makes the assistant's proposal the user's own request."""

from recovery.detection.intent.clauses import clauses_of
from recovery.detection.intent.vocabulary import AGREEMENTS, HESITATIONS


def agrees(message: str, prompt: str) -> bool:
    opening = "".join(c if c.isalnum() or c == "'" else " " for c in message[:80].lower()).split()
    text = f" {' '.join(opening)} "
    if {"no", "wait", "nope"}.intersection(opening[:2]):
        return False
    agreements = tuple(f" {each} " for each in AGREEMENTS)
    # A short answer to a question may put its "yes" anywhere.
    is_answer = "?" in prompt and len(message) < 80 and "?" not in message
    anywhere = agreements if is_answer else (" go ahead ", " do it ", " go for it ")
    # Nor need it say "yes" at all, if it neither objects nor asks for something else.
    is_plain = is_answer and HESITATIONS.isdisjoint(opening)
    if is_plain and all(not c.verbs and c.mood in ("wanted", "idle") for c in clauses_of(message)):
        return True
    return text.startswith(agreements) or (
        any(each in text for each in anywhere) and not {"don't", "not"}.intersection(opening)
    )


def as_request(proposal: str) -> str:
    text = proposal.lower().replace("’", "'")
    text = text.replace("which shall i", "shall i").replace("which should i", "shall i")
    for offer in ("should i", "shall i", "i'll", "i will", "i can", "want me to", "this will"):
        text = text.replace(offer, "please")
    return text
