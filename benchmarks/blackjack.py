"""The exact expected return in Blackjack-v1. A mean of 100 hands is off by about 0.1."""

from functools import cache
from itertools import product
from statistics import fmean

from agents.interfaces import Agent

DECK = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)  # drawn with replacement


def total(hard: int, has_ace: bool) -> int:
    """`hard` counts each ace as 1."""
    return hard + 10 if has_ace and hard <= 11 else hard


@cache
def on_sticking(score: int, hard: int, has_ace: bool) -> float:
    """Against a dealer who holds `hard`, and draws up to 17."""
    dealer = total(hard, has_ace)
    if dealer >= 17:
        return 1.0 if dealer > 21 else float((score > dealer) - (score < dealer))
    return fmean(on_sticking(score, hard + card, has_ace or card == 1) for card in DECK)


def expected_return(agent: Agent | None = None) -> float:
    """Of the agent's greedy policy, or else of the best one."""

    @cache
    def value(hard: int, has_ace: bool, shown: int, is_natural: bool = False) -> float:
        if hard > 21:
            return -1.0
        score = total(hard, has_ace)
        stick = on_sticking(score, shown, shown == 1)
        if is_natural:  # It wins, unless the dealer has one too.
            stick = fmean({shown, card} != {1, 10} for card in DECK)
        hit = fmean(value(hard + card, has_ace or card == 1, shown) for card in DECK)
        if agent is None:
            return max(stick, hit)
        return hit if agent.greedy_actions([(score, shown, int(score > hard))])[0] else stick

    deals = product(DECK, repeat=3)
    return fmean(value(a + b, 1 in (a, b), shown, {a, b} == {1, 10}) for a, b, shown in deals)
