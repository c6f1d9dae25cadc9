//! The long run: `./run soak [SEED] [ACTIONS]`.

use std::time::{Duration, Instant};

use abb_tests::{Link, Rig, patience, soak};
use serde_json::json;

const MAX_TIME: Duration = Duration::from_secs(3600);

fn median(samples: &[f64]) -> f64 {
    let mut samples = samples.to_vec();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

async fn list_ms(link: Link) -> f64 {
    let rig = Rig::start(link, "", &[]).await;
    for nth in 1..100 {
        rig.browser.cdp.open_behind(&rig.site.url(&format!("shop.html?{nth}"))).await;
        rig.until(&format!("shop.html?{nth}"), "Boolean(window.added)").await;
    }
    let mut times = Vec::new();
    for _ in 0..100 {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let began = Instant::now();
        assert_eq!(rig.ok("tabs", json!({})).await["tabs"].as_array().unwrap().len(), 100);
        times.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    median(&times)
}

async fn run(seed: u64, actions: usize) {
    let lists = [list_ms(Link::Port).await, list_ms(Link::Relay).await];
    println!("`tabs` with 100 tabs: {:.1} ms by port, {:.1} ms by relay", lists[0], lists[1]);
    let idle = async |link| patience::idle_and_killed(&Rig::start(link, "", &[]).await, Duration::from_secs(360)).await;
    let prompt =
        async { patience::prompt_waits(&Rig::start(Link::Port, "", &[]).await, Duration::from_secs(90)).await };
    let began = Instant::now();
    let (report, ..) =
        tokio::join!(soak::run(seed, actions, actions / 200), idle(Link::Port), idle(Link::Relay), prompt);
    println!("seed {seed}, {:.0?}\noutcomes: {:?}\nfaults: {:?}", began.elapsed(), report.outcomes, report.faults);
    println!("short deadlines ran out in: {:?}", report.steps);
    println!(
        "rings: {} acknowledged, each once and in its own tab; {} unknown, none twice",
        report.rings.0, report.rings.1
    );
    let tenths: Vec<_> = report.megabytes.chunks(report.megabytes.len().div_ceil(10)).map(median).collect();
    let peak = report.megabytes.iter().copied().fold(0.0, f64::max);
    println!("gateway, MB: at most {peak:.1}; by tenths {tenths:.1?}");
    assert!(peak < 60.0 && tenths[9] < tenths[6] * 1.1, "the gateway's memory is too large, or grows");
    assert!(lists.iter().all(|ms| *ms < 20.0), "`tabs` is too slow");
}

#[tokio::main]
async fn main() {
    let number = |at| std::env::args().nth(at).map(|word| word.parse().expect("usage: soak [SEED] [ACTIONS]"));
    let soaking = run(number(1).unwrap_or(1), number(2).unwrap_or(20_000) as usize);
    tokio::time::timeout(MAX_TIME, soaking).await.expect("the soak ends within an hour");
}
