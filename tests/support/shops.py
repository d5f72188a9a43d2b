"""A small shop whose habits are known."""

import time

CATALOG = """item_id,title,department,price
clock-red,Red Alarm Clock,bedroom,12
clock-blue,Blue Alarm Clock,bedroom,12
battery,AA Battery Pack,electrics,3
teapot,Floral Teapot,kitchen,18
teacup,China Teacup,kitchen,5
tea,Green Tea,food,4
milk,Whole Milk,food,1
toothpaste,Mint Toothpaste,bathroom,2
trowel,Garden Trowel,garden,7
gloves,Garden Gloves,garden,5
fan,Desk Fan,electrics,20
"""
BASKETS = [["clock-red", "battery"], ["clock-blue", "battery"], ["teapot", "teacup", "tea"], ["trowel", "gloves"]]


def order(user, items, days_ago):
    moment = time.time() - days_ago * 86_400
    return [
        {"user": user, "item": item, "type": "purchase", "order": f"{user}-{days_ago}", "time": moment}
        for item in items
    ]


def open_shop(data):
    """Customers c0 to c59 each place two usual orders. The fan has sold only in the last two days."""
    data.load("items", CATALOG)
    orders = [
        order(f"c{k}", BASKETS[(k + 2 * turn) % 4], 3 + (7 * k + 31 * turn) % 90)
        for k in range(60)
        for turn in (0, k % 2)
    ]
    orders += [order(f"f{k}", ["fan"], 0.2 * k) for k in range(1, 9)]
    data.events(*{(event["order"], event["item"]): event for events in orders for event in events}.values())
    return data
