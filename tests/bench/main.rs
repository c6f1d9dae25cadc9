//! Speed, memory and tokens in a hidden tab, over both links, beside raw CDP in the same browser.

mod drivers;
mod jobs;
mod pages;
mod person;
mod profile;
mod race;
mod raw;
mod rows;
mod scale;
mod start;
mod traffic;
mod vitals;

use std::time::Instant;

use abb_tests::{Link, Rig};

const PARTS: &[&str] = &[
    "small",
    "form",
    "large",
    "documents",
    "grab",
    "capture",
    "levels",
    "flood",
    "noise",
    "raw",
    "scale",
    "script",
    "extract",
    "person",
    "drivers",
    "start",
    "profile",
    "vitals",
    "race",
    "jobs",
];
/// This many of them run once for each link.
const BY_LINK: usize = 14;

/// In ms. The pause before it differs each time, so that samples do not lock onto frames.
async fn sample(nth: usize, work: impl Future) -> f64 {
    tokio::time::sleep(std::time::Duration::from_millis(20 + nth as u64 * 7 % 17)).await;
    let began = Instant::now();
    work.await;
    began.elapsed().as_secs_f64() * 1000.0
}

/// The median, printed with its spread.
async fn measure(name: &str, samples: usize, mut work: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for nth in 0..=samples {
        times.push(sample(nth, work()).await);
    }
    report(name, &mut times[1..])
}

/// Takes turns, so that both meet the same machine. Gives the ratio of their medians.
async fn measure_beside(name: &str, samples: usize, mut work: impl AsyncFnMut(), mut floor: impl AsyncFnMut()) -> f64 {
    let (mut ours, mut raw) = (Vec::new(), Vec::new());
    for nth in 0..=samples {
        ours.push(sample(nth, work()).await);
        raw.push(sample(nth, floor()).await);
    }
    report(name, &mut ours[1..]) / report("  its floor", &mut raw[1..])
}

fn report(name: &str, times: &mut [f64]) -> f64 {
    let samples = times.len();
    times.sort_by(f64::total_cmp);
    println!(
        "  {name:<38}{:>8.1} ms  ({:.1} to {:.1})",
        times[samples / 2],
        times[samples / 10],
        times[samples * 9 / 10]
    );
    times[samples / 2]
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn goal(name: &str, value: f64, limit: f64) {
    println!("  {name:<38}{value:>8.2}     goal {limit}: {}", if value <= limit { "met" } else { "MISSED" });
}

fn megabytes(rig: &Rig) -> f64 {
    rig.abb.megabytes("VmRSS:").unwrap()
}

fn peak_megabytes(rig: &Rig) -> f64 {
    rig.abb.megabytes("VmHWM:").unwrap()
}

#[tokio::main]
async fn main() {
    let named: Vec<_> = std::env::args().skip(1).collect();
    assert!(named.iter().all(|part| PARTS.contains(&&**part)), "the parts are {PARTS:?}");
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    if is_wanted("drivers") {
        drivers::compare().await;
    }
    if is_wanted("start") {
        start::compare().await;
    }
    if is_wanted("profile") {
        profile::run().await;
    }
    if is_wanted("vitals") {
        vitals::compare().await;
    }
    if is_wanted("race") {
        race::run().await;
    }
    if is_wanted("jobs") {
        jobs::run().await;
    }
    for link in [Link::Port, Link::Relay].into_iter().filter(|_| PARTS[..BY_LINK].iter().any(|part| is_wanted(part))) {
        println!("{link:?}: median (10th to 90th percentile)");
        for part in PARTS[..BY_LINK].iter().filter(|part| is_wanted(part)) {
            let rig = Rig::start(link, "", if *part == "capture" { &[Rig::NEIGHBOUR] } else { &[] }).await;
            match *part {
                "small" => pages::small_page(&rig).await,
                "form" => pages::form_task(&rig).await,
                "large" => pages::large_page(&rig).await,
                "documents" => pages::documents(&rig).await,
                "grab" => traffic::grab(&rig).await,
                "capture" => traffic::capture(&rig).await,
                "levels" => traffic::levels(&rig).await,
                "noise" => scale::beside_a_flood(&rig).await,
                "script" => rows::script(&rig).await,
                "extract" => rows::extract(&rig).await,
                "raw" => raw::round_trips(&rig).await,
                "person" => person::dashboard(&rig).await,
                "scale" => scale::agents_and_tabs(&rig).await,
                _ => traffic::flood(&rig).await,
            }
            rig.assert_undisturbed().await;
        }
    }
}
