"""Made-up exports of one shop, under the headings that Shopify and WooCommerce write."""

import csv
import io

SHOPIFY_PRODUCTS = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Published,Option1 Name,Option1 Value,Option2 Name,"
    "Option2 Value,Option3 Name,Option3 Value,Variant SKU,Variant Grams,Variant Inventory Tracker,"
    "Variant Inventory Qty,Variant Inventory Policy,Variant Fulfillment Service,Variant Price,"
    "Variant Compare At Price,Variant Requires Shipping,Variant Taxable,Variant Barcode,Image Src,Image Position,"
    "Image Alt Text,Gift Card,SEO Title,SEO Description,Variant Image,Variant Weight Unit,Cost per item,Status"
)
NEWER_HEADINGS = {
    "Handle": "URL handle",
    "Body (HTML)": "Description",
    "Published": "Published on online store",
    "Variant SKU": "SKU",
    "Variant Price": "Price",
    "Variant Inventory Tracker": "Inventory tracker",
    "Variant Inventory Qty": "Inventory quantity",
    "Variant Inventory Policy": "Continue selling when out of stock",
    "Image Src": "Product image URL",
}
SHOPIFY_ORDERS = (
    "Name,Email,Financial Status,Paid at,Fulfillment Status,Fulfilled at,Accepts Marketing,Currency,Subtotal,Shipping,"
    "Taxes,Total,Discount Code,Discount Amount,Shipping Method,Created at,Lineitem quantity,Lineitem name,"
    "Lineitem price,Lineitem compare at price,Lineitem sku,Lineitem requires shipping,Lineitem taxable,"
    "Lineitem fulfillment status,Billing Name,Billing Street,Billing City,Billing Zip,Billing Country,Shipping Name,"
    "Shipping Street,Shipping City,Shipping Zip,Shipping Country,Notes,Note Attributes,Cancelled at,Payment Method,"
    "Payment Reference,Refunded Amount,Vendor,Outstanding Balance,Employee,Location,Device ID,Id,Tags,Risk Level,"
    "Source,Lineitem discount,Tax 1 Name,Tax 1 Value,Phone,Receipt Number,Duties,Payment ID,Next Payment Due At"
)
WOOCOMMERCE_PRODUCTS = (
    "ID,Type,SKU,Name,Published,Is featured?,Visibility in catalog,Short description,Description,"
    "Date sale price starts,Date sale price ends,Tax status,Tax class,In stock?,Stock,Backorders allowed?,"
    "Sold individually?,Weight (kg),Length (cm),Width (cm),Height (cm),Allow customer reviews?,Purchase note,"
    "Sale price,Regular price,Categories,Tags,Shipping class,Images,Download limit,Download expiry days,Parent,"
    "Grouped products,Upsells,Cross-sells,External URL,Button text,Position,Attribute 1 name,Attribute 1 value(s)"
)
WOOCOMMERCE_ORDERS = (
    "Order Number,Order Status,Order Date,Customer Note,First Name (Billing),Last Name (Billing),City (Billing),"
    "Phone (Billing),Order Shipping Amount,Order Refund Amount,Order Total Amount,SKU,Item #,Item ID,Item Name,"
    "Quantity (- Refund),Item Cost,Item Cost (inc. tax),Customer User ID"
)


def _csv(header, filled, lines, renamed=None):
    """Each of `lines` holds the cells of the columns `filled`, parted by semicolons."""
    out = io.StringIO()
    writer = csv.DictWriter(out, header.split(","))
    writer.writerow({name: (renamed or {}).get(name, name) for name in writer.fieldnames})
    writer.writerows(dict(zip(filled.split(";"), line.split(";"), strict=False)) for line in lines)
    return out.getvalue()


def shopify_products(newer=False):
    filled = (
        "Handle;Image Src;Option1 Value;Option2 Value;Variant SKU;Variant Price;Variant Inventory Tracker;"
        "Variant Inventory Policy;Variant Inventory Qty;Title;Vendor;Tags;Published;Status"
    )
    lines = [
        "tee;https://example.com/1.jpg;S;Red;TEE-S;10.00;shopify;deny;3;Tee;Acme;new, summer;true;active",
        "tee;;L;Red;TEE-L;12.00;shopify;deny;0",
        "tee;https://example.com/2.jpg",
        "tee;https://example.com/3.jpg",
        "mug;;Default Title;;'00123;8.00;;deny;0;Mug;Acme;;TRUE;active",
        "copy-of-mug;;Default Title;;'00123;8.00;;deny;0;Copy of Mug;Acme;;true;draft",
        "cap;;S;;CAP-S;9.00;;;;Cap;Acme;;true;archived",
        "cap;;M;;CAP-M;9.00",
        "poster;;Default Title;;;5.00;;;;Poster;Print;;true;active",
        "tee;;M;Red;;12.00;shopify;continue;0",
    ]
    return _csv(SHOPIFY_PRODUCTS, filled, lines, NEWER_HEADINGS if newer else None)


def shopify_orders(first="paid", count=None):
    filled = (
        "Name;Lineitem quantity;Lineitem name;Lineitem sku;Lineitem price;Email;Financial Status;Created at;"
        "Cancelled at"
    )
    lines = [
        f"#1;2;Tee - S / Red;TEE-S;10.00;a@example.com;{first};2026-03-01 10:00:00 -0500",
        "#1;1;Tee - M / Red;;12.00",
        "#2;1;Mug;'00123;8.00;;partially_refunded;2026-03-02 10:00:00 -0500",
        "#2;1;Poster;;5.00",
        "#3;1;Tee - S / Red;TEE-S;10.00;b@example.com;refunded;2026-03-03 10:00:00 -0500",
        "#3;1;Mug;00123;8.00;b@example.com",
        "#4;1;Cap - S;CAP-S;9.00;c@example.com;paid;2026-03-04 10:00:00 -0500;2026-03-05 10:00:00 -0500",
    ]
    return _csv(SHOPIFY_ORDERS, filled, lines[:count])


def woocommerce_products():
    filled = "ID;Type;SKU;Name;Published;Visibility in catalog;In stock?;Parent;Regular price;Categories;Description"
    lines = [
        "11;variation;tee-red;Tee - Red;1;visible;1;tee;20",
        "10;variable;tee;Tee;1;visible;1;;;Tops, Sale",
        "12;variation;tee-blue;Tee - Blue;1;visible;1;id:10;20",
        "20;variable;hoodie;Hoodie;1;visible;1;;;Tops;Warm.\\nSoft.",
        "21;variation;;Hoodie - Red;1;visible;1;hoodie;40",
        "30;variable;;Cap;1;visible;1",
        "31;variation;;Cap - Red;1;visible;1;id:30;9",
        "40;variable;secret;Secret;0;visible;1",
        "41;variation;secret-s;Secret - S;1;visible;1;secret;9",
        "50;simple;draft;Draft;'-1;visible;1;;9",
        "60;simple;gone;Gone;1;visible;0;;9",
        "70;simple, downloadable, virtual;;Poster;1;catalog;backorder;;5",
    ]
    return _csv(WOOCOMMERCE_PRODUCTS, filled, lines)


def woocommerce_orders():
    filled = (
        "SKU;Item Name;Item #;Item ID;Quantity (- Refund);Item Cost;Order Number;Order Status;Order Date;"
        "Customer User ID"
    )
    lines = [
        "tee-red;Tee - Red;1;901;1;20;1;Completed;2026-03-01 10:00;7",
        ";Cap - Red;2;902;1;9",
        "hoodie;Hoodie - Red;1;903;1;40;2;Processing;2026-03-02 10:00;0",
        ";Poster;2;904;1;5;2;Processing;2026-03-02 10:00;0",
        "tee-blue;Tee - Blue;3;905;0;20;2;Processing;2026-03-02 10:00;0",
        "hoodie;Hoodie - Red;1;906;1;40;3;Failed;2026-03-03 10:00;8",
        "hoodie;Hoodie - Red;1;907;1;40;4;Cancelled;2026-03-04 10:00;8",
    ]
    return _csv(WOOCOMMERCE_ORDERS, filled, lines)
