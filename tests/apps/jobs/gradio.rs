//! Gradio: Svelte, with its file drop and its chat.

use serde_json::json;

use crate::app::App;

pub async fn jobs(app: &App<'_>) {
    app.job("sources added once, and questions put to them", async {
        let files = [("roses.txt", "Prune roses in March."), ("tulips.txt", "Plant tulips in October.")]
            .map(|(name, words)| app.own_file(name, words.as_bytes()));
        let params = json!({
            "url": app.url(""), "files": files, "questions": ["When to plant tulips?", "And roses?"],
            "drop": "Click to Upload", "source": "#sources li", "answer": "[data-testid=bot]", "stableMs": 1000,
        });
        for added in [2, 0] {
            let value = app.routine("ask-notebook", params.clone()).await;
            assert_eq!(value["added"].as_array().unwrap().len(), added);
            for (at, words, source) in
                [(0, "Plant tulips in October.", "tulips.txt"), (1, "Prune roses in March.", "roses.txt")]
            {
                let answer = &value["answers"][at];
                assert!(abb_tests::text(&answer["answer"]).starts_with(words), "{answer}");
                assert_eq!(
                    answer["sources"],
                    json!([{ "text": source, "href": app.url(&format!("sources/{source}")) }])
                );
            }
        }
        assert_eq!(std::fs::read_to_string(app.path("sources.log")).unwrap(), "roses.txt\ntulips.txt\n");
    })
    .await;
}
