"""The compiled encoder finds the features that `features.active_features` defines."""

import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from game_trees import played
from splunk_agents.networks.value import CARD_WEIGHTS, FEATURES
from splunk_agents.search.position.packed_cards import CARD_CODES, UNKNOWN_CODE
from splunk_agents.search.position.roots import root_positions
from splunk_agents.search.position.state import prepare_root
from splunk_agents.search.selective.encoder import (
    encode_cards,
    encode_stacks_and_sizes,
    encoder_for,
    upcoming_cards,
)
from splunk_agents.search.selective.features import BIAS, StackSummary, active_features
from splunk_env import View
from splunk_env.recall import UNSEEN
from support import any_rules, seeds


@numba.njit
def encode(encoder, position, card_weights):
    stocks = prepare_root(position, card_weights)
    written = encode_stacks_and_sizes(encoder, position, stocks)
    return encode_cards(encoder, upcoming_cards(stocks), written)


def compiled_features(game_view):
    view = View.of([game_view])
    encoder = encoder_for(view.rules).copy()[0]
    count = encode(encoder, root_positions(view, view.recall)[0], np.ones(CARD_CODES))
    return encoder["active"][:count].tolist()


def defined_features(view):
    def codes(cards):
        return [UNKNOWN_CODE if card == UNSEEN else card for card in cards]

    stacks = []
    for total, cards in zip(view.totals, view.recall.stacks, strict=True):
        base_is_unknown = cards[:1] == (UNSEEN,)
        if view.rules.bases == "down":
            known_base = 0 if base_is_unknown else sum(cards[:1])
            stacks.append(StackSummary(total + known_base, len(cards), base_is_unknown))
        else:
            # With independent draws, a face-up joker on its own looks like an unknown base.
            stacks.append(StackSummary(total, len(cards), base_is_unknown and total == 0))
    stocks = (codes(view.recall.stock), codes(view.recall.opponent_stock))
    return active_features(view.rules, stacks, *stocks)


@settings(max_examples=100, deadline=None)
@given(any_rules(), seeds, st.integers(0, 100))
def test_the_encoder_agrees_with_the_definition(rules, seed, turns):
    game = played(rules, seed, 2 * turns)
    if game.pending >= 0:  # Features are defined only at the start of a turn.
        game = played(rules, seed, len(game.actions) - 1)
    view = game.view(view="recall")
    assert compiled_features(view) == defined_features(view)


def test_the_network_has_a_weight_for_every_feature_and_card():
    assert FEATURES == BIAS + 1
    assert CARD_WEIGHTS == CARD_CODES
