"""The scenarios that every dataset has. A stored one of the same name takes the place of one of these."""

from typing import Any

BUILT_IN_SCENARIOS: dict[str, dict[str, Any]] = {
    "home": {"based_on": "user", "diversity": 0.2, "explore": 0.1},
    "similar": {"based_on": "item"},
    "bought-together": {"based_on": "item", "model": "together"},
    "cart": {"based_on": "history", "model": "together"},
    "buy-again": {"only_seen": True},
    "because-you-liked": {"based_on": "favorite"},
    "trending": {"based_on": "user", "model": "rising"},
    "new": {"based_on": "user", "model": "newest"},
}
