"""The name under which released pickles of the bot `solver:draws=deck` find its correction."""

from splunk_agents.solver.deck_correction import DeckCorrection

Worth = DeckCorrection
