"""What a person at the terminal is told and asked."""

from splunk_env.cards import JOKER
from splunk_env.narration import count_in_words
from splunk_env.rules import Rules
from splunk_env.view import PLACING, GameView


def rules_in_brief(rules: Rules) -> list[str]:
    """What a newcomer must know, as two paragraphs: how a turn goes, and what the cards count."""
    caller = "whoever placed it" if rules.caller == "placer" else "the other player"
    turn = [
        "Be the first to run out of cards.",
        "On your turn, pick a stack: the top card of your stock goes on it, unseen until it lands.",
        f'Then {caller} may call "over {rules.limit}".',
        f"If the stack is over {rules.limit}, the caller's opponent picks it all up.",
        "If it is not, the caller does.",
    ]
    if rules.after_call == "new_base":
        turn.append("Whoever picks up places next.")

    points = ["An ace counts 1, and J, Q and K count 10."]
    if JOKER in rules.pack:
        points.append("A joker (*) counts 0.")
    if rules.bases == "down":
        points.append("A stack's face-down base (?) counts too.")
    return [" ".join(turn), " ".join(points)]


def question(view: GameView) -> str:
    """The decision that the person must make, with what is at stake."""
    if view.pending == PLACING:
        return "Which stack gets your next card?"
    stake = count_in_words(view.heights[view.pending])
    return (
        f'Call "over {view.rules.limit}" on stack {view.pending}? '
        f"Right: the opponent takes {stake}. Wrong: you do."
    )


def key_menu(view: GameView) -> str:
    """The keys that the person may press."""
    placing = view.pending == PLACING
    moves = f"[0-{view.rules.stacks - 1}] place" if placing else "[c] call  [p] pass"
    return f"{moves}  [h] hint  [?] rules  [q] quit"
