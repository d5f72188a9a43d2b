"""Browsing the catalog by `q`."""


def test_items_come_by_relevance_in_pages_with_hidden_ones_but_no_deleted_ones(data):
    titles = {"a": "Big red mugs", "gone": "Mug", "b": "Mug", "AB-123": "Teapot", "c": "Red mug"}
    for key, title in titles.items():
        data.call("PUT", f"/items/{key}", {"attributes": {"title": title}, "hidden": key == "c"})
    data.call("DELETE", "/items/gone")
    first = data.get("/items", q="mug", n=2)
    rest = data.get("/items", q="mug", n=2, cursor=first["next_cursor"])
    assert ([item["id"] for item in first["results"] + rest["results"]], "next_cursor" in rest) == (list("bca"), False)
    assert data.ids("/items", q="ab-123") == data.ids("/items", q="123") == data.ids("/items", q="taepot") == ["AB-123"]
    data.call("PATCH", "/items/AB-123", {"attributes": {"title": "Kettle"}})
    assert (data.ids("/items", q="teapot"), data.ids("/items", q="kett")) == ([], ["AB-123"])
    assert (data.ids("/items", q="?!"), len(data.ids("/items", q=" "))) == ([], 4)
