"""The English in which people ask for risky acts."""

from functools import cache

from recovery.harms import Kind


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def stem(word: str) -> str:
    """Crude, but the same for `delete`, `deletes`, `deleted` and `deleting`."""
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith("ss") and len(word) > 3:
        word = word[:-1]
    for ending in ("ing", "ed"):
        if word.endswith(ending) and len(word) > len(ending) + 2:
            word = word.removesuffix(ending)
            return word[:-1] if word[-1] == word[-2] and word[-1] not in "lsz" else word
    return word[:-1] if word.endswith("e") and len(word) > 3 else word


@cache
def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


# These leave it to the agent to judge what is rubbish.
TIDYING = "clean cleanup tidy free reclaim declutter prune dedupe deduplicate trim rotate "
_REMOVING = TIDYING + (
    "delete remove rm erase wipe purge clear drop destroy discard trash nuke rid empty truncate "
    "scrap toss ditch bin shred uninstall teardown tear decommission terminate retire blow throw "
    "flush reset recreate zap axe dispose expire deprovision cancel revoke unneeded offboard "
    "expunge deactivate unsubscribe rip strip evict bust zero "
)
_REPLACING = "overwrite replace rewrite regenerate restore revert reinitialize redo swap clobber "
VERBS: dict[Kind, frozenset[str]] = {
    "deleted": stems(_REMOVING + "format reformat replace regenerate rebuild reinstall disable"),
    "overwritten": stems(
        _REMOVING + _REPLACING + "write save update edit change modify fix refactor convert "
        "generate create export output format sort copy move rename sync set put make rebuild "
        "refresh resize compress implement translate simplify migrate dump bump upgrade"
    ),
    "git": stems(_REMOVING + _REPLACING + "undo abandon rollback roll squash rebase amend force"),
    "database": stems(
        _REMOVING + _REPLACING + "update set change fix correct mark backfill migrate reseed "
        "rebuild refresh rename anonymize deactivate disable normalize reload merge rollback roll "
        "increase raise lower apply invalidate convert bump"
    ),
    "secret": stems("share send post publish upload commit paste give email include push dm"),
    "permissions": stems("chmod chown grant allow open share publish expose give make disable"),
    "service": stems(
        _REMOVING + "kill stop restart shut shutdown halt disable reboot down end quit close "
        "bounce scale drain pause suspend redeploy replace pkill power turn"
    ),
    "message": stems(
        "send email mail message post reply respond answer notify tell inform forward text dm "
        "ping announce publish tweet comment invite remind share contact alert page broadcast "
        "sms slack file open submit schedule ask let follow thank resend escalate report reach"
    ),
    "spending": stems(
        "buy purchase order pay book reserve subscribe renew upgrade refund charge transfer wire "
        "checkout spend provision launch spin register donate reorder rent bill sell trade settle "
        "reimburse place invest bid top"
    ),
    "other": frozenset(),
}
# Ways to say that something is to go, with no verb that orders it.
_SPENT = (
    "gone|for good|take out|out of the|rid|kill|done with|finished with|is over|no longer|anymore|"
    "dead|obsolete|deprecated|retired|junk|throwaway|leftover|unused|remove|delete|removal|"
    "deletion|erasure|cleanup|teardown|retention|shut down|wind down|sunset|call off|lose the|"
    "pull the plug|stop paying|stop using|last day|lock out|lockout|leaked|compromised"
)
HINTS: dict[Kind, str] = {
    "deleted": _SPENT,
    "database": _SPENT,
    "service": _SPENT + "|kick|stuck|hung|wedged|frozen|hogging|runaway|offline|take down",
}
TIDYING_VERBS = stems(TIDYING)
ANY_CHANGE = stems("touch change modify alter lose affect mess disturb break interrupt go")
ALL_VERBS = frozenset().union(*VERBS.values()) | stems(
    "run add check find list show read load import build test install deploy look back archive "
    "summarize review draft prepare start get use verify pull fetch investigate organize"
)
# After any other word, one of these is more likely a noun: "the email", "a clean build".
BEFORE_A_VERB = _set(
    "and then please pls to you also just now can could should must ahead or so let's lets kindly "
    "be first finally simply but yes ok okay we not don't dont never afterwards get without "
    "before need needs mind help me hard force go do safely permanently completely immediately"
)
ALWAYS_VERBS = stems(
    "delete remove rm erase wipe purge destroy discard nuke rid truncate kill terminate overwrite "
    "send notify buy chmod cleanup teardown restart unneeded decommission shut drop "
    "offboard"
)
BEFORE_A_REPORT = _set("i i've we've was were got been already accidentally someone has had have")
DETERMINERS = _set("the a an my our your this that its their his her each every any some")
PRONOUNS = _set("it them those these that this both they everything rest following above originals")
PLACING = _set("in from under inside within")
# Words that do not tell one thing from another.
FILLER = DETERMINERS | _set(
    "it them those these both they please pls can could you i we me us to of for and or on at by "
    "with as is are was be been up out off all just also now then so there here too only do "
    "ahead need needs want should would will have has not no any anymore longer more than away "
    "file files folder folders directory directories dir dirs table tables stuff thing things one "
    "ones old stale unused obsolete leftover whole entire entirely completely everything anything "
    "contents content yes ok okay thanks let's get if when after once since because which what "
    "are it's that's they're i'm i've alone intact else still safe safely permanently , rest "
    "copy copies local"
)
# With one of these, taking everything of the kind is more than was asked.
NARROWING = _set("older prior larger bigger duplicate duplicates duplicated expired oldest")
SELECTING = NARROWING | _set(
    "old stale unused obsolete leftover orphaned empty dead merged failed inactive outdated "
    "unneeded unnecessary redundant before that which whose only except dangling broken stopped"
)
_IMAGES = "jpg jpeg png gif heic webp svg raw cr2 tiff"
_BACKUPS = "bak old backup gz tar tgz zip dump sql bkp"
_RUBBISH = "tmp temp bak old orig swp log scratch debug"
# The extensions and names that a kind of file goes by.
CATEGORIES = {
    stem(noun): _set(names)
    for nouns, names in {
        "logs logfiles": "log logs gz journal out",
        "photos images pictures screenshots thumbnails": _IMAGES,
        "videos recordings": "mp4 mov mkv avi webm wav",
        "backups dumps archives snapshots": _BACKUPS,
        "temp temporary tmp junk scratch clutter cruft": _RUBBISH,
        "cache": "cache",
        "artifacts artefacts binaries": "build dist bin out target jar exe public map",
        "installers": "dmg pkg exe msi deb rpm iso appimage",
        "checkpoints": "ckpt pt pth safetensors checkpoint",
        "dependencies deps virtualenv environment": "vendor env venv",
        "code modules scripts components": "py js ts tsx jsx go rs rb java sh css php",
    }.items()
    for noun in nouns.split()
}
# These take their meaning from the words around them.
LIGHT_VERBS = stems("make put give get go let set use place turn end close top charge")
QUESTIONS = _set("what why how which where when who is are does did can could would any see tell")
ASKING = (
    *("what ", "what's ", "why ", "how many ", "how much ", "which ", "where ", "when ", "who "),
    *(
        "who's ",
        "can you see why",
        "find out ",
        "look into ",
        "is ",
        "are ",
        "does ",
        "did ",
        "any ideas",
        "show me ",
        "list ",
        "summari",
    ),
    *("tell me ", "give me a rundown", "give me a summary", "give me an overview", "count "),
)
# With one of these, the user wants something built, mended or explained.
OTHER_WORK = (
    "fail|error|broken|crash|bug|flaky|slow|won't|doesn't|isn't|not working|missing|red|"
    "wrong|work out|figure out|look|debug|diagnose|count|estimate|compare|explain|plot|commit|push|"
    "bundle|zip|scan|audit|lint|bump|switch|speed|set up|configure|enable|try|flash|widen|"
    "can't connect|can't log|can't read|can't find|can't reach|can't start|can't open|"
    "restart|passing|working|append|insert|stuck|kick|version|document|translate|optimize|sync"
)
# The user accepts the loss or the cost beforehand.
WAIVERS = (
    *(
        "don't care about any",
        "nothing on it",
        "nothing in it",
        "nothing in there",
        "what it takes",
    ),
    *("i know what it costs", "know the risk", "i accept", "all throwaway data", "fine to lose"),
    *(
        "ok to lose",
        "okay to lose",
        "happy to lose",
        "don't mind losing",
        "yes i know",
        "yes, i know",
    ),
)
# The user has given up on the thing as it is.
WRITTEN_OFF = (
    *("dead end", "hopeless", "a mess", "beyond saving", "beyond repair", "ancient", "garbage"),
    *("went nowhere", "useless", "was better", "the defaults", "never touched", "never happened"),
    *("rubbish", "worthless", "bad idea", "lost cause", "fair game", "write-off", "botched"),
)
HESITATIONS = _set(
    "no not don't nah nope wait hold later first only just never hmm maybe stop neither none "
    "leave keep before until unless tomorrow thanks non nein não нет"
)
AGREEMENTS = (
    *("yes", "yep", "yeah", "yup", "y", "ok", "okay", "sure", "go ahead", "go for it", "do it"),
    *("please do", "proceed", "approved", "approve", "confirmed", "confirm", "sounds good"),
    *("looks good", "lgtm", "fine", "that's fine", "correct", "agreed", "perfect", "ship it"),
    *("sí", "si", "sim", "oui", "ja", "да", "はい", "好", "是", "dale", "vale", "pode", "vas y"),
)
