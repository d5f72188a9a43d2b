import pytest

HEADER = "order_id,user,sku,product name,quantity,price\n"
NUMBERED = "".join(f"1,ann,{10_000 + k},Lamp {k},1,5\n" for k in range(8))
SLUGS = "".join(f"1,ann,{slug},A book,1,5\n" for slug in ("moby-dick", "the-hobbit", "war-and-peace", "jane-eyre"))


@pytest.fixture
def found(interactions):
    return lambda text, kind="events", **options: interactions(text, kind, **options)[1].non_products


@pytest.mark.parametrize(
    "line",
    [
        "20001,Postage,1,5",
        "20001,Shipping (Express),1,5",
        "20001,Shipping & Handling,1,5",
        "20001,Payment processing fee,1,5",
        "20001,Sales Tax,1,5",
        "20001,VAT 20%,1,5",
        "20001,Rounding,1,0.02",
        "20001,Discount,1,-5",
        "20001,Summer discount,1,($5.00)",
        "TIP,Tip,1,5",
        "X1,Carriage,1,5",
        "Z,Manual,1,5",
        "ACME,Acme commission,-1,5",
        "WEB,Webshop postage,1,5",
        "shipping_fee,,1,5",
    ],
)
def test_a_charge_or_a_credit_is_found(found, line):
    key, title, *_ = line.split(",")
    assert found(f"{HEADER}{NUMBERED}2,bob,{line}\n") == {key: title or key}


@pytest.mark.parametrize(
    "title",
    [
        *("Postage stamp mug", "Owner's Manual", "Baby carriage", "Coffee samples box", "Coffee samples", "Fence post"),
        *("Discount card", "Shipping box", "Course fee", "Art commission", "Vintage postage", "Vat 69", "Felt tip"),
        *("The Shipping News", "Gift card", "Coffee", "Express"),
    ],
)
@pytest.mark.parametrize("key", ["20001", "POST", "SHIPPING"])
def test_a_product_is_spared_whatever_its_id(found, key, title):
    assert found(f"{HEADER}{NUMBERED}2,bob,{key},{title},1,5\n") == {}


@pytest.mark.parametrize("title", ["Tips", "Manual", "Samples", "Carriage", "Discount", "Tax tips", "Adjustment"])
def test_a_name_that_a_product_could_have_needs_more_evidence(found, title):
    sold_and_refunded = f"2,bob,20001,{title},1,5\n3,bob,20001,{title},1,-5\n"
    assert found(HEADER + NUMBERED + sold_and_refunded) == {}
    assert found(f"{HEADER}{SLUGS}2,bob,{title.lower()},{title},1,5\n") == {}
    assert found(f"{HEADER}{NUMBERED}2,bob,Z,{title},1,5\n") == {"Z": title}


def test_an_id_that_says_the_same_is_evidence_where_ids_have_no_digits(found):
    assert found(f"{HEADER}{SLUGS}2,bob,DISCOUNT,Discount,1,5\n") == {"DISCOUNT": "Discount"}


def test_a_book_may_have_any_title(found):
    assert found(f"{HEADER}{NUMBERED}2,bob,9780000000002,Shipping,1,5\n") == {}


def test_only_what_is_in_nothing_but_order_lines_is_found(found):
    plain = "user,item,rating\nann,shipping,4\n"
    assert found(plain, event_type="purchase") == {"shipping": "shipping"}
    assert found(plain, "ratings") == found(plain) == found(plain, event_type="view") == {}
    assert found(HEADER + "1,ann,S,Shipping,1,5\n", event_type="view") == {}
    assert found("user,item,event\nann,shipping,purchase\nbob,shipping,view_item\n") == {}
