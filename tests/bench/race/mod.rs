//! `abb` in a hidden tab, against its rivals on screen.

mod chart;
pub mod racer;

use std::time::{Duration, Instant};

use abb_fixtures::Fixtures;
use abb_tests::{Link, ref_in, tokens};

use self::racer::{Job, Racer, Tool, Way};
use crate::{goal, median, report};

const SAMPLES: usize = 51;
const LARGE_SAMPLES: usize = 11;
const HIDDEN_SAMPLES: usize = 7;
const HIDDEN_PATIENCE: Duration = Duration::from_secs(4);
/// A browser has work of its own about a minute after it starts.
const COMING_TO_REST: Duration = Duration::from_secs(75);
/// Each with its goals by CLI and by MCP.
const ROWS: &[(&str, Job, [f64; 2])] = &[
    ("click", Job::Click, [1.25, 0.8]),
    ("fill", Job::Fill, [1.5, 1.0]),
    ("eval", Job::Eval, [1.0, 0.25]),
    ("snapshot", Job::Snapshot, [1.0, 1.0]),
    ("screenshot", Job::Screenshot, [1.0, 1.0]),
];

/// The time in ms, if the page or the reply shows that it happened.
async fn sample(racer: &mut Racer, way: Way, job: Job, last_words: &str, patience: Duration) -> Option<f64> {
    let nth = fastrand::u32(1000..9999);
    let words = if job == Job::Eval { format!("(window.nth = {nth})") } else { nth.to_string() };
    let clicks = racer.page("window.added?.length ?? 0").await.as_u64()?;
    // The pause differs each time, so that samples do not lock onto frames.
    tokio::time::sleep(Duration::from_millis(20 + u64::from(nth % 17))).await;
    let began = Instant::now();
    let reply = tokio::time::timeout(patience, racer.run(way, job, &words)).await.ok()?;
    let ms = began.elapsed().as_secs_f64() * 1000.0;
    let happened = match job {
        Job::Click => racer.page("added.length").await == clicks + 1,
        Job::Fill => racer.page("document.forms[0].elements.name.value").await == words,
        Job::Eval => racer.page("nth").await == nth,
        Job::Screenshot => reply.contains("image") || reply.contains(".png"),
        _ => reply.contains(last_words),
    };
    happened.then_some(ms)
}

/// Interleaved, in a new order each round. Gives each racer's median, or infinity.
async fn heat(racers: &mut [Racer], title: &str, way: Way, job: Job, samples: usize, last_words: &str) -> Vec<f64> {
    println!(" {title}, by {}", way.name());
    let mut times = vec![Vec::new(); racers.len()];
    for round in 0..=samples {
        // A browser is still busy after its turn, and whoever comes next pays for that.
        let mut turns: Vec<_> = racers.iter_mut().zip(&mut times).filter(|(racer, _)| racer.has(way)).collect();
        fastrand::shuffle(&mut turns);
        for (racer, times) in turns {
            times.extend(sample(racer, way, job, last_words, Duration::from_secs(60)).await.filter(|_| round > 0));
        }
    }
    let told = |(racer, mut times): (&Racer, Vec<f64>)| {
        if racer.has(way) && times.len() < samples {
            println!("  {}: {} of {samples} happened", racer.name, times.len());
        }
        if times.is_empty() { f64::INFINITY } else { report(racer.name, &mut times) }
    };
    racers.iter().zip(times).map(told).collect()
}

/// The figures are in the order of the racers. Gives ours by port, and the best rival's.
fn judge(figures: &[f64], limit: f64) -> (f64, f64) {
    let best = figures[3..].iter().copied().fold(f64::INFINITY, f64::min);
    goal("by port / best rival", figures[0] / best, limit);
    goal("by relay / by port", figures[2] / figures[0], 1.5);
    (figures[0], best)
}

/// The commands and their output. agent-browser looks at interactive elements only, and after each step that needs it.
async fn form_tokens(racer: &mut Racer, site: &Fixtures) -> f64 {
    let url = site.url("widget.html?form");
    racer.open(&url).await;
    let mut transcript = String::new();
    let mut step = async |args: &[&str]| {
        let output = racer.cli(args).await;
        transcript += &format!("{}\n{output}", args.join(" "));
        output
    };
    let receipt = if racer.tool == Tool::AgentBrowser {
        let at = |snapshot: &str, words: &str| {
            format!(
                "@{}",
                snapshot.split_once(words).unwrap().1.split_once("ref=").unwrap().1.split([']', ',']).next().unwrap()
            )
        };
        step(&["open", &url]).await;
        let form = step(&["snapshot", "-i"]).await;
        step(&["fill", &at(&form, "textbox"), "Ada"]).await;
        step(&["click", &at(&form, "checkbox")]).await;
        step(&["click", &at(&form, "combobox")]).await;
        let options = step(&["snapshot", "-i"]).await;
        step(&["click", &at(&options, "Norway")]).await;
        racer.cli(&["wait", "500"]).await;
        step(&["find", "role", "button", "click", "--name", "Submit"]).await;
        racer.cli(&["wait", "500"]).await;
        step(&["get", "text", "body"]).await
    } else {
        let form = step(&["navigate", &url, "--snapshot"]).await;
        step(&["fill", &ref_in(&form, "textbox"), "Ada"]).await;
        step(&["select", &ref_in(&form, "combobox"), "Norway"]).await;
        step(&["click", &ref_in(&form, "checkbox")]).await;
        step(&["click", &ref_in(&form, "SUBMIT"), "--force"]).await
    };
    let happened =
        receipt.contains("Welcome, Ada") && racer.page("submitted.terms && submitted.country").await == "Norway";
    let count = tokens(&transcript).await;
    println!("  {:<38}{count:>8}{}", racer.name, if happened { "" } else { ", but it did not happen" });
    if happened { count.into() } else { f64::INFINITY }
}

async fn hidden(racer: &mut Racer, url: &str) {
    racer.open(url).await;
    let cover = racer.browser().cdp.open_behind("about:blank").await;
    if racer.tool == Tool::AgentBrowser {
        // It moves to any tab that opens.
        racer.cli(&["tab", "list"]).await;
        racer.cli(&["tab", "t1"]).await;
        racer.look().await;
    }
    racer.browser().cdp.send("", "Target.activateTarget", cover).await;
    for (title, job, _) in ROWS {
        let mut times = Vec::new();
        for _ in 0..HIDDEN_SAMPLES {
            times.extend(sample(racer, Way::Mcp, *job, "Send order", HIDDEN_PATIENCE).await);
        }
        let (count, came_forward) = (times.len(), if racer.is_in_front(url).await { ", in front" } else { "" });
        let time = if times.is_empty() { f64::NAN } else { median(times) };
        println!(
            "  {:<38}{time:>8.1} ms  ({count} of {HIDDEN_SAMPLES}{came_forward})",
            format!("{} {title}", racer.name)
        );
    }
}

pub async fn run() {
    println!("The race: median (10th to 90th percentile)");
    let (site, mut racers) = (Fixtures::start().await, Vec::new());
    let shop = site.url("shop.html");
    for (name, tool) in [
        ("abb by port", Tool::Abb(Link::Port)),
        ("abb by port, again", Tool::Abb(Link::Port)),
        ("abb by relay", Tool::Abb(Link::Relay)),
        ("agent-browser", Tool::AgentBrowser),
        ("Playwright MCP", Tool::Playwright),
        ("chrome-devtools-mcp", Tool::DevTools),
    ] {
        let mut racer = Racer::start(name, tool).await;
        racer.open(&shop).await;
        assert_eq!(racer.is_in_front(&shop).await, !matches!(tool, Tool::Abb(_)), "{name}");
        racers.push(racer);
    }
    tokio::time::sleep(COMING_TO_REST).await;
    let mut bars = Vec::new();
    for way in [Way::Cli, Way::Mcp] {
        for racer in &mut racers {
            racer.look().await;
        }
        for (title, job, limits) in ROWS {
            let pair = judge(
                &heat(&mut racers, title, way, *job, SAMPLES, "Send order").await,
                limits[usize::from(way == Way::Mcp)],
            );
            bars.push((format!("{} {title}, ms", way.name()), pair));
        }
    }
    for racer in &mut racers {
        racer.open(&site.url("python/library/stdtypes.html")).await;
    }
    // An MCP reply of ours is cut at what clients take, so the whole goes by the CLI, which only costs more.
    let mut large = heat(&mut racers, "17,000 elements", Way::Cli, Job::Snapshot, LARGE_SAMPLES, "Footnotes").await;
    let by_mcp = heat(&mut racers[3..], "17,000 elements", Way::Mcp, Job::Snapshot, LARGE_SAMPLES, "Footnotes").await;
    large.extend(by_mcp);
    bars.push(("large snapshot, ms".into(), judge(&large, 0.2)));

    println!(" memory after that, MB");
    let memory: Vec<_> = racers.iter().map(Racer::megabytes).collect();
    racers.iter().zip(&memory).for_each(|(racer, megabytes)| println!("  {:<38}{megabytes:>8.1}", racer.name));
    bars.push(("memory, MB".into(), judge(&memory, 0.25)));
    println!(" tokens of the form task, by CLI");
    let pair = (form_tokens(&mut racers[0], &site).await, form_tokens(&mut racers[3], &site).await);
    goal("by port / best rival", pair.0 / pair.1, 0.75);
    bars.push(("form task, tokens".into(), pair));
    let chart = std::env::current_exe().unwrap().with_file_name("race.svg");
    std::fs::write(&chart, chart::svg(&bars)).unwrap();
    println!(" The chart is {}", chart.display());

    println!(" The rivals in a hidden tab, by MCP");
    for mut racer in racers {
        if !matches!(racer.tool, Tool::Abb(_)) {
            hidden(&mut racer, &shop).await;
        }
        racer.end().await;
    }
}
