import pytest

from app.formats.interactions.reader import read_interactions
from app.formats.options import ImportOptions

HEADER = "order_id,customer_id,sku,product name,quantity,price,date\n"
SALES = "".join(f"{k},ann,A{k},Lamp {k},1,5,2024-06-01\n" for k in range(8))


@pytest.fixture
def read(write):
    def read(*lines, sales=SALES):
        path, options = write(HEADER + sales + "\n".join(lines)), ImportOptions(event_type="purchase")
        rows, report = read_interactions(path, "orders.csv", "events", options, None, lambda _: None)
        return dict(rows.titles), report

    return read


def test_a_note_is_no_title_however_often_it_comes(read):
    titles, report = read(*(f"9{k},,A1,damaged,-{k},0,2024-01-05" for k in (1, 2, 3)))
    assert (titles["A1"], report.non_products, report.understood["stock_corrections"]) == ("Lamp 1", {}, 3)


@pytest.mark.parametrize("quantity", [-4, 4])
def test_an_item_of_corrections_alone_is_hidden_once_it_has_had_time_to_sell(read, quantity):
    titles, report = read(f"91,,B1,check,{quantity},0,2024-01-05", f"92,,B2,check,{quantity},0,2024-05-25")
    assert not {"B1", "B2"} & titles.keys() and report.non_products == {"B1": "stock correction"}


@pytest.mark.parametrize("line", ["1,,B1,Tote bag,1,0", "91,bob,B1,Tote bag,1,0", "91,,B1,Tote bag,-1,5"])
def test_a_gift_or_a_return_is_no_correction(read, line):
    titles, report = read(f"{line},2024-01-05")
    assert (titles["B1"], report.non_products) == ("Tote bag", {})


def test_baskets_that_are_all_free_are_no_corrections(read):
    titles, report = read("1,,B1,Atlas,1,0,2024-01-05", "2,,B2,Novel,1,0,2024-06-01", sales="")
    assert (titles, report.non_products) == ({"B1": "Atlas", "B2": "Novel"}, {})
