//! The commands that the manual and the skill show, run as they stand.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use abb_tests::{Abb, Rig};

by!([port]: the_pages, the_skill);
by!([firefox]: the_skills_part_on_firefox);

fn pages_in(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn manual() -> Vec<(PathBuf, String)> {
    ["..", "../docs"].iter().flat_map(|folder| pages_in(&abb_fixtures::folder().join(folder))).collect()
}

/// Runs a page's `sh` blocks as one script, with the fixtures for example.com. A block that installs something, or
/// needs a person, is fenced as `shell`.
async fn run_page(rig: &Rig, (path, page): &(PathBuf, String)) -> bool {
    let script: String = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let script =
        script.replace("https://example.com/", &rig.site.url("")).replace("http://127.0.0.1:18777/", &rig.abb.url(""));
    let ran = Abb::finish(rig.abb.shell(&script).env("no_proxy", "127.0.0.1")).await;
    assert_eq!(ran.code, 0, "{}:\n{}", path.display(), ran.text);
    !script.is_empty()
}

async fn the_pages(rig: &Rig) {
    rig.open("shop.html").await;
    let mut with_commands = 0;
    for page in manual() {
        rig.abb.cli(&["open", &rig.site.url("shop.html")]).await;
        with_commands += usize::from(run_page(rig, &page).await);
        rig.abb.cli(&["close", "--mine"]).await;
    }
    assert!(with_commands >= 8, "{with_commands}");
}

async fn installed_skill(abb: &Abb) -> Vec<(PathBuf, String)> {
    abb.cli(&["install-skill"]).await;
    pages_in(&abb.user().join(".claude/skills/agent-browser-bridge"))
}

async fn the_skill(rig: &Rig) {
    for part in installed_skill(&rig.abb).await.iter().filter(|(path, _)| !path.ends_with("firefox.md")) {
        assert!(run_page(rig, part).await);
    }
    assert!(rig.abb.folder.path().join("picture.svg").exists());
}

async fn the_skills_part_on_firefox(rig: &Rig) {
    assert!(
        run_page(rig, installed_skill(&rig.abb).await.iter().find(|(path, _)| path.ends_with("firefox.md")).unwrap())
            .await
    );
}

#[tokio::test]
async fn every_command_flag_and_link_that_is_named_exists() {
    let (abb, mut helps) = (Abb::new(""), HashMap::new());
    for (path, page) in manual().into_iter().chain(installed_skill(&abb).await) {
        let parts = page.split(['`', '\n', '|', '(', ')']).map(|part| part.trim_start_matches("$ "));
        for command in parts.filter_map(|part| part.strip_prefix("abb ")) {
            let words = if command.starts_with("secret ") { 2 } else { 1 };
            let name = &*command.split(' ').take(words).collect::<Vec<_>>().join(" ");
            if name.starts_with(char::is_lowercase) && name != "help" && !helps.contains_key(name) {
                helps.insert(name.to_owned(), abb.cli(&Vec::from_iter(name.split(' ').chain(["--help"]))).await);
            }
            for flag in command.split([' ', '=']).filter(|word| word.starts_with("--")) {
                assert!(helps.get(name).is_none_or(|help| help.contains(flag)), "{}: abb {command}", path.display());
            }
        }
        for link in page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(link.contains("://") || path.with_file_name(link).exists(), "{}: {link}", path.display());
        }
    }
}
