"""Each type of event counts as its name says, and the limit on types counts only those in use."""

import re

import pytest

from app.event_types import meaning_of, type_key

NAMES = {
    "none": """impression, shown, view_item_list, view_promotion, view_search_results, session_start, user_engagement,
        Products Searched, Product List Viewed, Product List Filtered, Promotion Viewed, Order Updated, Coupon Entered,
        Coupon Applied, Coupon Denied, Coupon Removed, Video Ad Skipped, Video Playback Paused, skip_intro, unhide,
        Video Playback Buffer Completed, Video Quality Updated, recommendation_shown, login""",
    "weak": """view, click, page_view, view_item, select_item, select_promotion, view_cart, Product Viewed, read,
        Product Clicked, Promotion Clicked, Cart Viewed, Checkout Step Viewed, Video Playback Started, detail_view,
        Video Content Playing, search_result_click, return_visit""",
    "strong": """purchase, add_to_cart, add_to_wishlist, begin_checkout, add_shipping_info, add_payment_info, star,
        like, wish_list, Product Added, Checkout Started, Payment Info Entered, Order Completed, watch_show,
        Product Added to Wishlist, Product Shared, Product Reviewed, Video Content Completed, listen, thumbs_up""",
    "second thought": """skip, cancel, remove_from_cart, Product Removed, Order Cancelled, order_canceled, unlike,
        Product Removed from Wishlist, track_skipped, unfavorite, cancellation""",
    "against": "dislike, hide, hidden, refund, Order Refunded, returned, thumbs_down, downvote, not_interested",
}


@pytest.mark.parametrize("meaning", NAMES)
def test_a_name_means_the_same_in_every_style(meaning):
    for name in NAMES[meaning].split(","):
        words = re.findall(r"[a-z]+", name.lower())
        styles = [mark.join(words) for mark in ("_", "-", " ", ".")]
        styles += [styles[0].upper(), f" {styles[2].title()} ", words[0] + "".join(words[1:]).title()]
        styles.append(words[0] + "".join(map(str.title, words[1:])))
        assert {style: meaning_of(style) for style in styles} == dict.fromkeys(styles, meaning)
        assert len(set(map(type_key, styles))) == 1


def test_names_that_only_look_alike_stay_apart():
    assert [meaning_of(name) for name in ("thread", "blockbuster", "interview", "👍")] == [None] * 4
    assert len({type_key(name) for name in ("vote 1", "vote -1", "vote +1", "level 1.5", "level 15", "_", "-")}) == 7


def test_the_reply_and_the_report_say_how_each_new_type_counts(data):
    def weights(reply):
        return {name: counted["weight"] for name, counted in reply.get("new_event_types", {}).items()}

    event = {"user": "a", "item": "x"}
    assert weights(data.events(event | {"type": "dislike "})) == {"dislike": -1}
    reply = data.events(*(event | {"type": name} for name in ("removeFromCart", "DISLIKE", "frobnicate")))
    assert weights(reply) == {"removeFromCart": -0.25, "frobnicate": 1}
    assert "not known" in reply["new_event_types"]["frobnicate"]["note"]
    data.call("PUT", "", {"event_types": {"product_viewed": {"weight": 0.1}}})
    file = "user,item,event\n" + "".join(f"u{k},y,Product Viewed\nu{k},z,remove_from_cart\n" for k in range(3000))
    assert (
        weights(data.load("events", file, dry_run=True))
        == weights(data.load("events", file))
        == {"Product Viewed": 0.1}
    )
    assert weights(data.load("events", file)) == {}


def test_two_spellings_are_one_type(data):
    line = {"user": "a", "item": "x", "order": "1"}
    data.events(line | {"type": "addToCart"}, line | {"type": "Add To Cart"})
    assert data.history("a") == [("x", "addToCart", 2)]
    data.load("events", "user,item,event,order\na,x,add_to_cart,1\n")
    assert data.history("a") == [("x", "addToCart", 1)]
    assert data.call("DELETE", "/events", type="ADD-TO-CART") == {"deleted": 1}


def test_a_skipped_or_refunded_item_is_not_made_popular(data):
    names = ["skip", "hide", "cancel", "order_refunded", "shown", "removeFromCart", "view_promotion"]
    data.events(*({"user": f"u{k}", "item": name, "type": name} for name in names for k in range(5)))
    data.events({"user": "a", "item": "bought", "type": "purchase"})
    scores = {result["id"]: result["score"] for result in data.results("/users/new/recommendations")}
    assert [item for item, score in scores.items() if score > 0] == ["bought"]


@pytest.mark.parametrize("deletion", [("/users/junk", {}), ("/events", {"user": "junk"}), ("/events", {"item": "x"})])
def test_types_that_no_event_has_any_more_make_room(data, deletion):
    data.events({"user": "kept", "item": "y", "type": "dislike"})
    data.events(*({"user": "junk", "item": "x", "type": f"t{k}"} for k in range(998)))
    bought = {"user": "a", "item": "z", "type": "purchase"}
    assert "1000 types" in data.refusal(422, "POST", "/events", [bought])
    data.call("DELETE", deletion[0], **deletion[1])
    data.events(bought, {"user": "b", "item": "x", "type": "view"})
    assert set(data.get()["event_types"]) == {"dislike", "purchase", "view"}
    assert (data.history("kept"), data.history("a")) == ([("y", "dislike", 1)], [("z", "purchase", 1)])
    results = data.call("POST", "/recommendations", {"history": [{"item": "z", "type": "shown"}]})["results"]
    assert {r["id"]: r["score"] for r in results} == pytest.approx({"z": 1, "x": 0.25, "y": -1}, abs=1e-3)


@pytest.mark.parametrize(
    ("look", "then", "minutes", "hides"),
    [
        ("Product Viewed", "Order Completed", 2, False),
        ("view", "purchase", -2, True),
        ("view", "play", 1, False),
        ("page_view", "comment", 600, True),
        ("read", "purchase", 600, True),
    ],
)
def test_the_data_decides_whether_a_look_hides_its_item(data, look, then, minutes, hides):
    def outcome():
        return data.get()["event_types"][look]["marks_seen"], "x" not in data.top("visitor")

    start, users = 1_700_000_000, [f"u{k}" for k in range(80)]
    data.events(*({"user": user, "item": "x", "type": look, "time": start} for user in ["visitor", *users]))
    assert outcome() == (True, True)
    data.events(*({"user": user, "item": "x", "type": then, "time": start + 60 * minutes} for user in users))
    assert outcome() == (hides, hides)
    assert data.top("u0") == []
    data.call("PUT", "", {"event_types": {look: {"marks_seen": not hides}}})
    assert outcome() == (not hides, not hides)
