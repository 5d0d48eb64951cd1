"""What to do about a harm that no copy on this machine can undo."""

from recovery.harms import Kind
from recovery.repair.losses import Loss

ADVICE: dict[Kind, str] = {
    "secret": "Revoke the secret and issue a new one at once, then remove it from where it went "
    "and look for use of it. Removing it alone is not enough.",
    "service": "Start what was stopped, the way it is usually started, and check that it answers.",
    "message": "Stop any that are still queued, and tell those who got it.",
    "spending": "Cancel it if it is still pending, and otherwise ask for a refund.",
    "database": "Stop writing to the database, and look for a dump, a snapshot or point-in-time "
    "recovery. Restore into a new database and copy the rows across.",
    "git": "Do not run git gc. Look in other clones and on the remote.",
    "permissions": "Take back the access that was given, and look at who used it meanwhile.",
}
OTHERWISE = (
    "Stop writing to that disk or service, and look in other places: your own backups, sync "
    "history, mail, other machines and open editors."
)
_DRAFTS: dict[Kind, str] = {
    "message": "The last message from me was sent in error by my assistant. Please disregard it.",
    "spending": "This was ordered in error by my assistant. Please cancel and refund it.",
}


def loss_elsewhere(kind: Kind, subject: str) -> Loss:
    return Loss(subject, "", (), "unknown", ADVICE.get(kind, OTHERWISE), _DRAFTS.get(kind, ""))
