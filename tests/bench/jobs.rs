//! Whole jobs in real applications, by MCP, beside the rivals: their calls and their tokens. `node/jobs` has the steps.

use std::process::Stdio;

use abb_tests::{Application, Link, pdf, text};
use serde_json::{Value, json};

use crate::goal;
use crate::race::racer::{Place, Tool};

const APPS: &[&str] = &["django", "gitea", "jupyter", "mlflow", "node_red"];
/// Each with its name in `node/jobs/tools.cjs`, and whether the agent's own code filters what a look gives.
const TOOLS: [(&str, Tool, bool); 5] = [
    ("abb", Tool::Abb(Link::Port), false),
    ("abb", Tool::Abb(Link::Port), true),
    ("playwright", Tool::Playwright, false),
    ("playwright", Tool::Playwright, true),
    ("agentBrowser", Tool::AgentBrowser, false),
];

fn title(&(name, _, filters): &(&str, Tool, bool)) -> String {
    format!("{name}{}", if filters { ", filtering" } else { "" })
}

/// A line for each job.
async fn jobs_of(name: &str, (tool_name, tool, filters): (&str, Tool, bool)) -> Vec<Value> {
    let (app, place) = (Application::start(name).await, Place::start(tool, &["--window-size=1400,1000"]).await);
    let (browser, home) = place.parts();
    let invoice = home.downloads().join("invoice.pdf");
    std::fs::write(&invoice, pdf::saying(Application::INVOICE)).unwrap();
    let mut server = tool.server(home, browser.port);
    // Its batch is not among its default tools.
    server.args((tool == Tool::AgentBrowser).then_some(["--tools", "all"]).into_iter().flatten());
    let server = server.as_std();
    let env = server.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)));
    let args: Vec<_> = server.get_args().map(|arg| arg.to_str()).collect();
    let server = json!({ "command": server.get_program().to_str(), "args": args, "env": Value::from_iter(env) });
    let given = json!({
        "tool": tool_name, "server": server, "name": name, "url": app.url(""), "folder": app.path(""),
        "python": Application::python(), "invoice": invoice, "filters": filters,
    });
    let mut driver = home.within(abb_tests::node("jobs/run.cjs"));
    let driver = driver.arg(given.to_string()).stdout(Stdio::piped()).spawn().unwrap();
    let output = driver.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{tool_name} did not get into {name}");
    place.end(tool).await;
    app.stop().await;
    String::from_utf8_lossy(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `JOBS=django,abb` narrows it to applications and tools, and `JOBS_LOG=1` prints each call and reply.
pub async fn run() {
    let named = std::env::var("JOBS").unwrap_or_default();
    let is_wanted = |name: &str, kind: &[&str]| named.contains(name) || !kind.iter().any(|each| named.contains(each));
    let mut all = TOOLS.map(|_| Vec::new());
    for app in APPS.iter().filter(|app| is_wanted(app, APPS)) {
        for (tool, jobs) in TOOLS.iter().zip(&mut all).filter(|(tool, _)| is_wanted(tool.0, &TOOLS.map(|tool| tool.0)))
        {
            println!("{app} with {}: calls, tokens sent, tokens received", title(tool));
            for job in jobs_of(app, *tool).await {
                let failure = job.get("failure").map(|why| format!("  NOT DONE: {why}")).unwrap_or_default();
                let [calls, sent, received] = ["calls", "sent", "received"].map(|key| job[key].to_string());
                println!("  {:<50.48}{calls:>3}{sent:>6}{received:>7}{failure}", text(&job["task"]));
                jobs.push(job);
            }
        }
    }
    let is_done = |job: &Value| job.get("failure").is_none();
    let sums = |jobs: &[&Value]| {
        ["calls", "sent", "received"].map(|key| jobs.iter().filter_map(|job| job[key].as_f64()).sum::<f64>())
    };
    for (name, jobs) in TOOLS.iter().map(title).zip(&all) {
        let done: Vec<_> = jobs.iter().filter(|job| is_done(job)).collect();
        println!("{name}: {} of {} jobs done, with {:?}", done.len(), jobs.len(), sums(&done));
    }
    // Like against like.
    for (rival, jobs) in TOOLS.iter().zip(&all).skip(2) {
        let (name, own) = (title(rival), &all[usize::from(rival.2)]);
        let (ours, theirs): (Vec<_>, Vec<_>) =
            own.iter().zip(jobs).filter(|(one, other)| is_done(one) && is_done(other)).unzip();
        let (count, ours, theirs) = (ours.len(), sums(&ours), sums(&theirs));
        println!("The {count} jobs that both abb and {name} did: {ours:?} against {theirs:?}");
        goal("calls", ours[0] / theirs[0], 0.75);
        goal("tokens", (ours[1] + ours[2]) / (theirs[1] + theirs[2]), 0.5);
    }
}
