//! MLflow: React, with AG Grid.

use abb_tests::{assert_has, text};
use serde_json::json;

use crate::app::App;

pub async fn jobs(app: &App<'_>) {
    let sql = async |query: &str| app.sql("mlflow.db", query).await;
    let search = async |filter: &str| {
        app.surely("fill", json!({ "role": "combobox", "name": "metrics.rmse", "value": filter })).await;
        // The first closes its suggestions.
        app.key("Escape").await;
        app.key("Enter").await
    };
    let grid = async || app.read(json!({ "role": "grid" })).await;
    app.go("#/experiments/1/runs", "trial-01").await;

    app.job("a grid with pinned columns", async {
        let grid = grid().await;
        let column = grid.lines().next().unwrap().split('\t').position(|header| header == "Run Name").unwrap();
        let rows = grid.lines().skip(1).filter_map(|line| line.split('\t').nth(column)?.rsplit(' ').next());
        assert_eq!(
            json!(Vec::from_iter(rows.map(|name| [name]))),
            sql("select name from runs order by start_time desc").await
        );
    })
    .await;

    app.job("that grid as rows", async {
        let rows = app.act("extract", json!({ "all": true })).await;
        assert_eq!(json!([rows["count"], rows["complete"]]), json!([12, true]));
        assert_has(text(&rows["rows"][11]["Run Name"]), &["trial-01"]);
    })
    .await;

    app.job("two runs deleted", async {
        let boxes =
            [0, 1].map(|row| json!({ "role": "checkbox", "name": "row selection", "index": row, "value": true }));
        app.surely("fill", json!({ "fields": boxes })).await;
        app.press("Delete").await;
        app.press("Delete selected").await;
        let deleted = sql("select name from runs where lifecycle_stage = 'deleted' order by 1").await;
        assert_eq!(deleted, json!([["trial-11"], ["trial-12"]]));
    })
    .await;

    app.job("the deleted runs, by a filter", async {
        app.surely("select", json!({ "role": "combobox", "name": "State", "value": "Deleted" })).await;
        app.wait("trial-12").await;
        assert_eq!(grid().await.matches("trial-").count(), 2);
        app.surely("select", json!({ "role": "combobox", "name": "State", "value": "Active" })).await;
    })
    .await;

    app.job("why a search failed", async {
        let failed = search("nonsense <").await["failedRequests"][0].take();
        assert!(failed["status"] == 400 && text(&failed["url"]).ends_with("runs/search"), "{failed}");
    })
    .await;

    app.job("the best run, renamed", async {
        search("metrics.loss < 1").await;
        app.wait("1 matching run").await;
        app.act("click", json!({ "role": "link", "name": "trial-" })).await;
        app.wait("depth").await;
        assert_has(&app.read(json!({})).await, &["loss\t0.5", "depth\t21"]);
        app.press("Open header dropdown menu").await;
        app.click("Rename").await;
        app.fill(&[("New run name", "best")]).await;
        app.press("Save").await;
        assert_eq!(sql("select name from runs join metrics using (run_uuid) where value < 1").await, json!([["best"]]));
    })
    .await;
}
