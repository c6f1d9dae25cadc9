//! The Django admin: pages made by the server, with jQuery and Select2.

use abb_tests::{assert_has, text};
use serde_json::{Value, json};

use crate::app::{App, INVOICE};

pub async fn jobs(app: &App<'_>) {
    let sql = async |query: &str| app.sql("shop.sqlite3", query).await;
    let (orders, paid) = ("admin/shop/order/", "select number from shop_order where status = 'paid' order by 1");
    app.log_in("admin/").await;

    app.job("a record with a date, a relation and a file", async {
        app.go("admin/shop/order/add/", "Add order").await;
        app.fill(&[("Number", "SO-900"), ("Due", "2031-03-09"), ("Total", "42")]).await;
        app.surely("select", json!({ "role": "combobox", "name": "Customer", "value": "Oak Works" })).await;
        app.surely("select", json!({ "text": "Available tags", "values": ["export", "rush"] })).await;
        assert_eq!(app.click("Choose selected tags").await.get("messages"), None);
        app.act("upload", json!({ "text": "Invoice", "files": [app.invoice()] })).await;
        assert_has(text(&app.press("Save").await["messages"][0]["text"]), &["added successfully"]);
        let saved = "select due, total, invoice, name, (select count(*) from shop_order_tags) from shop_order
            join shop_customer on customer_id = shop_customer.id where number = 'SO-900'";
        assert_eq!(sql(saved).await, json!([["2031-03-09", 42, "invoice.pdf", "Oak Works", 2]]));
    })
    .await;

    app.job("why a save failed", async {
        app.go("admin/shop/customer/add/", "Add customer").await;
        app.fill(&[("Name", "Elm Labs")]).await;
        assert_has(&app.press("Save").await["messages"].to_string(), &["already exists"]);
        assert_eq!(sql("select count(*) from shop_customer").await, json!([[6]]));
    })
    .await;

    app.job("a table with row headers and lists in it", async {
        app.go(orders, "SO-200").await;
        let rows = sql("select number || char(9) || name || char(9) || 'New' || char(9) || coalesce(nullif(discount, ''), '-') || char(9) || total
            from shop_order join shop_customer on customer_id = shop_customer.id order by number limit 20").await;
        assert_has(&app.read(json!({})).await, &Vec::from_iter(rows.as_array().unwrap().iter().map(|row| text(&row[0]))));
    })
    .await;

    app.job("a bulk action", async {
        app.fill(&[("action - SO-201", "true"), ("action - SO-203", "true"), ("Action:", "Mark as paid")]).await;
        assert_eq!(app.press("Go").await["messages"][0]["text"], "2 orders are paid.");
        assert_eq!(sql(paid).await, json!([["SO-201"], ["SO-203"]]));
    })
    .await;

    app.job("a bulk edit in the list", async {
        let fields = [(1, "New"), (5, "Paid")]
            .map(|(row, value)| json!({ "selector": "td select", "index": row, "value": value }));
        app.surely("fill", json!({ "fields": fields })).await;
        app.press("Save").await;
        assert_eq!(sql(paid).await, json!([["SO-203"], ["SO-205"]]));
    })
    .await;

    app.job("an attached PDF", async {
        app.act("fill", json!({ "role": "textbox", "name": "Search", "value": "SO-900", "submit": true })).await;
        app.act("click", json!({ "role": "link", "name": "SO-900" })).await;
        app.click("invoice.pdf").await;
        assert_has(&app.read(json!({})).await, &[INVOICE]);
    })
    .await;

    app.job("a deletion", async {
        app.go("admin/shop/order/3/change/", "SO-202").await;
        app.act("click", json!({ "role": "link", "name": "Delete" })).await;
        app.press("Yes").await;
        assert_eq!(sql("select count(*) from shop_order where number = 'SO-202'").await, json!([[0]]));
    })
    .await;

    app.go(orders, "SO-200").await;
    app.job("a paged table to a file", async {
        let out = app.own_file("orders.csv", b"");
        assert_eq!(app.act("extract", json!({ "all": true, "out": out })).await["complete"], true);
        let written = std::fs::read_to_string(out).unwrap();
        let rows = written.lines().skip(1).map(|line| json!(Vec::from_iter(line.split(',').skip(1).take(2))));
        let all = "select number, name from shop_order join shop_customer on customer_id = shop_customer.id order by 1";
        assert_eq!(Value::from_iter(rows), sql(all).await);
    })
    .await;

    app.act("record", json!({ "op": "start" })).await;
    app.go("admin/shop/customer/add/", "Add customer").await;
    app.fill(&[("Name", "Yew Farm")]).await;
    app.press("Save").await;
    app.act("record", json!({ "op": "stop", "name": "customer", "params": { "name": "Yew Farm" } })).await;
    app.job("twenty rows of entry", async {
        let rows: String = (1..=20).map(|nth| format!("Fir {nth}\r\n")).collect();
        let each = app.own_file("customers.csv", format!("Name\r\n{rows}").as_bytes());
        app.act("run", json!({ "playbook": "customer", "each": each })).await;
        assert_eq!(sql("select count(*) from shop_customer where name like 'Fir %'").await, json!([[20]]));
    })
    .await;

    app.job("a replay that the site refuses", async {
        app.fails("run", json!({ "playbook": "customer", "params": { "name": "Fir 1" } }), "unexpected_end").await;
    })
    .await;
}
