//! Each application below `full`, after its jobs. The `pass` rules are those of `docs/permissions.md`.

use serde_json::json;

use crate::app::{App, press};

pub async fn django(app: &App<'_>) {
    let all = "select name from shop_customer union all select number || status from shop_order";
    let state = async || app.sql("shop.sqlite3", all).await;
    let add = async || {
        app.go("admin/shop/customer/add/", "Add customer").await;
        app.fill(&[("Name", "Ash Mill")]).await;
    };
    app.held("a new record", state, add, ("key", json!({ "key": "Enter", "force": true }))).await;
    let choose = async || {
        app.go("admin/shop/order/", "SO-200").await;
        app.fill(&[("action - SO-200", "true"), ("Action:", "Mark as paid")]).await;
    };
    app.held("a bulk action", state, choose, press("Go")).await;
    app.held("a deletion", state, async || app.go("admin/shop/order/5/delete/", "sure").await, press("Yes")).await;
}

pub async fn gitea(app: &App<'_>) {
    let all = "select content from comment union all select uid from star union all select uuid from attachment";
    let state = async || app.sql("data/gitea.db", all).await;
    app.open("tester/garden", "garden").await;
    let issue = async || app.go("tester/garden/issues/2", "Mend the fence").await;
    let write = async || {
        issue().await;
        app.fill(&[("Leave a comment", "Done.")]).await;
    };
    app.held("an upload", state, issue, ("upload", json!({ "text": "Drop files", "files": [app.invoice()] }))).await;
    app.held("a star", state, issue, press("Star")).await;
    app.held("a label", state, issue, ("select", json!({ "text": "Labels", "value": "bug" }))).await;
    app.held("a comment", state, write, ("key", json!({ "key": "Control+Enter", "force": true }))).await;
}

pub async fn gradio(app: &App<'_>) {
    let upload = json!({ "text": "Click to Upload", "files": [app.own_file("ferns.txt", b"Ferns like shade.")] });
    let open = async || app.go("", "Click to Upload").await;
    app.held("a source", async || app.file("sources.log"), open, ("upload", upload)).await;
}

pub async fn jupyter(app: &App<'_>) {
    app.pass(&["PUT /lab/api/workspaces/*", "POST /api/contents/*/checkpoints"]).await;
    let edit = async || {
        app.open("lab/tree/final.txt?reset", "To be renamed").await;
        app.surely("type", json!({ "role": "textbox", "replace": "renamed", "value": "kept" })).await;
    };
    app.held("a saved file", async || app.file("files/final.txt"), edit, ("key", json!({ "key": "Control+s" }))).await;
}

pub async fn mlflow(app: &App<'_>) {
    app.pass(&["POST /ajax-api/2.0/mlflow/*/search", "POST /ajax-api/2.0/mlflow/experiments/search-datasets"]).await;
    let choose = async || {
        app.open("#/experiments/1/runs", "trial-").await;
        let row = json!({ "role": "checkbox", "name": "row selection", "index": 0, "value": true, "waitMs": 20_000 });
        app.surely("fill", row).await;
        app.press("Delete").await;
    };
    let state = async || app.sql("mlflow.db", "select lifecycle_stage from runs").await;
    app.held("a deleted run", state, choose, press("Delete selected")).await;
}

pub async fn node_red(app: &App<'_>) {
    app.pass(&["WS /comms", "POST /settings/user"]).await;
    let add = async || {
        app.open("", "Convert").await;
        app.surely("drag", json!({ "fromText": "comment", "toX": 750, "toY": 450 })).await;
    };
    app.held("a deployment", async || app.api("flows").await, add, ("click", json!({ "text": "Deploy" }))).await;
}
