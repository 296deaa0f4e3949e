"""What a person at the terminal is told and asked."""

from splunk_env.cards import JOKER
from splunk_env.narration import count_in_words
from splunk_env.rules import Rules
from splunk_env.view import PLACING, GameView


def rules_in_brief(rules: Rules) -> list[str]:
    """What a newcomer must know, as paragraphs."""
    caller = "whoever placed it" if rules.caller == "placer" else "the other player"
    jokers = ". A joker (*) counts 0" if JOKER in rules.pack else ""
    bases = " A stack's face-down base (?) counts too." if rules.bases == "down" else ""
    after = " Whoever picks up places next." if rules.after_call == "new_base" else ""
    return [
        "Be the first to run out of cards. On your turn, pick a stack: the top card of your "
        f'stock goes on it, unseen until it lands. Then {caller} may call "over {rules.limit}". '
        f"If the stack is over {rules.limit}, the caller's opponent picks it all up. "
        f"If it is not, the caller does.{after}",
        f"An ace counts 1, and J, Q and K count 10{jokers}.{bases}",
    ]


def question(view: GameView) -> str:
    rules = view.rules
    if view.pending == PLACING:
        return "Which stack gets your next card?"
    stake = count_in_words(view.heights[view.pending])
    return (
        f'Call "over {rules.limit}" on stack {view.pending}? '
        f"Right: the opponent takes {stake}. Wrong: you do."
    )
