//! Gitea: Go templates, Fomantic UI, Dropzone, SortableJS and Monaco.

use abb_tests::{assert_has, text};
use serde_json::{Value, json};

use crate::app::{App, INVOICE};

pub async fn jobs(app: &App<'_>) {
    let api = async |path: &str| app.api(&format!("api/v1/repos/tester/garden/{path}")).await;
    let issue = async || app.go("tester/garden/issues/1", "Water the roses").await;
    app.log_in("user/login").await;

    app.job("labels from a menu that applies as it closes", async {
        issue().await;
        app.act("select", json!({ "text": "Labels", "values": ["bug", "idea"] })).await;
        let labels = api("issues/1/labels").await;
        assert_eq!(
            Value::from_iter(labels.as_array().unwrap().iter().map(|label| label["name"].clone())),
            json!(["bug", "idea"])
        );
    })
    .await;

    app.job("a due date", async {
        app.act("fill", json!({ "text": "yyyy-mm-dd", "value": "2031-03-09", "submit": true })).await;
        assert_has(text(&api("issues/1").await["due_date"]), &["2031-03-09"]);
    })
    .await;

    app.job("a comment with a PDF, and that PDF's text", async {
        issue().await;
        app.act("upload", json!({ "text": "Drop files", "files": [app.invoice()] })).await;
        app.fill(&[("Leave a comment", "See the invoice.")]).await;
        app.press("Comment").await;
        let comment = api("issues/1/comments").await[0].take();
        assert_eq!(json!([comment["body"], comment["assets"][0]["name"]]), json!(["See the invoice.", "invoice.pdf"]));
        let links = app.act("links", json!({ "text": "invoice.pdf" })).await;
        assert_has(&app.read(json!({ "from": links["links"][0]["href"] })).await, &[INVOICE]);
    })
    .await;

    app.job("a board, and a card dragged to a column's heading", async {
        app.go("tester/garden/projects/new", "New Project").await;
        app.fill(&[("Title", "Spring"), ("Template", "Basic Kanban")]).await;
        app.press("Create Project").await;
        issue().await;
        app.act("select", json!({ "role": "combobox", "text": "Projects", "value": "Spring" })).await;
        app.go("tester/garden/projects/1", "Water the roses").await;
        let reply = app.surely("drag", json!({ "fromText": "Water the roses", "toText": "In Progress" })).await;
        assert_eq!(reply["landed"], json!({ "in": "In Progress", "position": 1 }));
        let column = "select title from project_board join project_issue on project_board.id = project_board_id";
        assert_eq!(app.sql("data/gitea.db", column).await, json!([["In Progress"]]));
    })
    .await;

    app.job("one line of a long file, committed", async {
        let before = api("raw/plants.yaml").await;
        app.go("tester/garden/_edit/main/plants.yaml", "plant_1:").await;
        app.surely("type", json!({ "text": "Editor content", "replace": "plant_250: 1750", "value": "plant_250: 1" }))
            .await;
        app.press("Commit Changes").await;
        app.act("wait", json!({ "url": "src/branch" })).await;
        assert_eq!(api("raw/plants.yaml").await, text(&before).replace("plant_250: 1750", "plant_250: 1"));
    })
    .await;

    app.job("why a new repository was refused", async {
        app.go("repo/create", "Repository Name").await;
        app.fill(&[("Repository Name", "garden")]).await;
        assert_has(&app.press("Create Repository").await["messages"].to_string(), &["already used"]);
        assert_eq!(app.api("api/v1/user/repos").await.as_array().unwrap().len(), 1);
    })
    .await;

    let list = app.url("tester/garden/issues");
    app.job("each issue answered once", async {
        let mut params = json!({
            "url": list, "item": "#issue-list > *", "reply": "We will see to {title}.", "max": 1, "delayMs": 0,
            "box": "#comment-form textarea", "send": "#comment-button", "sent": ".comment .render-content",
        });
        assert_eq!(
            app.routine("answer-inbox", params.clone()).await["wouldSend"][0]["text"],
            "We will see to Mend the fence."
        );
        params["dryRun"] = false.into();
        for sent in [1, 1, 0] {
            assert_eq!(app.routine("answer-inbox", params.clone()).await["sent"].as_array().unwrap().len(), sent);
        }
        let answers = app.sql("data/gitea.db", "select issue_id from comment where content like 'We will%' order by 1");
        assert_eq!(answers.await, json!([[1], [2]]));
    })
    .await;

    app.job("a search, and each hit with its comments", async {
        let params = json!({ "url": list, "query": "the", "comment": ".comment:has(.render-content)", "delayMs": 0 });
        let found = app.routine("collect-feed", params).await;
        assert_eq!(json!([found["complete"], found["hits"].as_array().unwrap().len()]), json!([true, 2]), "{found}");
        let roses = found["hits"].as_array().unwrap().iter().find(|hit| hit["title"] == "Water the roses").unwrap();
        assert_has(&roses["comments"].to_string(), &["See the invoice.", "We will see to Water the roses."]);
    })
    .await;
}
