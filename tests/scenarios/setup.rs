//! From an empty home folder to a working agent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use abb_tests::{Abb, Browser, Desktop, Link, Rig, assert_has, eventually, text};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const CLIENTS: &str = "claude-code,claude-desktop,codex,cursor,windsurf,cline,vscode,gemini,qwen,zcode";

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let each = |path: PathBuf| {
        if path.is_dir() { files_under(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() }
    };
    entries.flat_map(each).collect()
}

async fn json_of(abb: &Abb, args: &[&str]) -> Value {
    serde_json::from_str(&abb.try_cli(&[args, &["--json"]].concat()).await.text).unwrap()
}

#[tokio::test]
async fn registering_changes_one_key_once() {
    let abb = Abb::new("");
    let everything = || files_under(abb.folder.path());
    let (cursor, real) = (abb.user().join(".cursor/mcp.json"), abb.user().join("dotfiles.json"));
    let own = "\u{feff}{\r\n  // Mine\r\n  \"z\": 1,\r\n  \"mcpServers\": {\r\n    \"other\": { \"command\": \"x\", },\r\n  },\r\n}\r\n";
    std::fs::write(&real, own).unwrap();
    std::fs::create_dir(abb.user().join(".cursor")).unwrap();
    std::os::unix::fs::symlink(&real, &cursor).unwrap();

    let before = everything();
    for args in [
        &["setup", "--list"][..],
        &["setup", "--dry-run", "--client", CLIENTS],
        &["install-skill", "--dry-run"],
        &["autostart", "--dry-run"],
    ] {
        abb.cli(args).await;
    }
    assert_eq!(json_of(&abb, &["doctor", "--live"]).await["data"]["next"], "Run `abb setup`.");
    assert_eq!(abb.try_cli(&["setup", "--yes", "--client", "cursor,curser"]).await.code, 2);
    assert_eq!(everything(), before);

    let done = json_of(&abb, &["setup", "--yes", "--client", CLIENTS]).await;
    assert_eq!(done["data"]["clients"].as_array().unwrap().len(), 10);
    for report in done["data"]["clients"].as_array().unwrap() {
        assert_has(
            &std::fs::read_to_string(text(&report["file"])).unwrap(),
            &[Abb::program().to_str().unwrap(), "\"mcp\""],
        );
    }
    let stored =
        |path: &str| serde_json::from_slice::<Value>(&std::fs::read(abb.folder.path().join(path)).unwrap()).unwrap();
    assert_eq!(stored("Code/User/mcp.json")["servers"]["agent-browser-bridge"]["type"], "stdio");
    assert_eq!(
        stored("user/.zcode/cli/config.json")["mcp"]["servers"]["agent-browser-bridge"]["env"]["ABB_HOME"],
        json!(abb.home())
    );
    let after = everything();
    assert_eq!(after[&cursor.with_added_extension("abb-backup")], own.as_bytes());
    assert_has(&abb.cli(&["setup", "--yes", "--client", CLIENTS]).await, &["codex: already in"]);
    assert!(everything() == after && !abb.home().join("gateway.json").exists());

    abb.cli(&["setup", "--remove"]).await;
    assert!(cursor.is_symlink() && std::fs::read_to_string(&real).unwrap() == own);
    assert!(!abb.cli(&["setup", "--list"]).await.contains("registered"));
    std::fs::write(&real, "{\n  \"a\": 1,\n  \"b\": oops\n}").unwrap();
    let broken = abb.try_cli(&["setup", "--yes", "--client", "cursor,qwen"]).await;
    assert_has(&broken.text, &["mcp.json was left alone", "line 3", "qwen: added"]);
    assert!(broken.code != 0 && std::fs::read_to_string(&real).unwrap().ends_with("oops\n}"));
}

#[tokio::test]
async fn starting_at_login_and_completions() {
    let abb = Abb::new("");
    let unit = abb.folder.path().join("systemd/user/default.target.wants/agent-browser-bridge.service");
    abb.cli(&["autostart"]).await;
    assert_has(&std::fs::read_to_string(&unit).unwrap(), &[&format!("ExecStart={:?} serve", Abb::program())]);
    abb.cli(&["autostart", "--remove"]).await;
    assert!(files_under(&abb.folder.path().join("systemd")).is_empty());

    let complete = r#"set +e; eval "$(abb completions bash)"; COMP_WORDS=(abb click --dry); COMP_CWORD=2; _abb abb --dry click; echo "got ${COMPREPLY[*]}.""#;
    assert_has(&Abb::finish(&mut abb.shell(complete)).await.text, &["got --dry-run."]);
    for shell in ["zsh", "fish", "powershell"] {
        assert_has(&abb.cli(&["completions", shell]).await, &["install-skill", "click-count"]);
    }
}

/// Answers its questions, and gives all that it said.
async fn walk(abb: &Abb, desktop: &Desktop, args: &[&str], answers: &str) -> String {
    let mut command = abb.command(&[&["setup"], args].concat());
    command.env("DISPLAY", &desktop.display);
    let mut wizard =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    wizard.stdin.take().unwrap().write_all(answers.as_bytes()).await.unwrap();
    let ended =
        tokio::time::timeout(std::time::Duration::from_secs(120), wizard.wait_with_output()).await.unwrap().unwrap();
    assert!(ended.status.success(), "{ended:?}");
    String::from_utf8([ended.stderr, ended.stdout].concat()).unwrap()
}

async fn walk_through(abb: &Abb, desktop: &Desktop, answers: &str) -> String {
    let said = walk(abb, desktop, &["--client", "cursor"], answers).await;
    assert_has(&said, &["chromium", "cursor: added", "opened, filled, clicked and read", "Ready."]);
    said
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_walk_by_port() {
    let (abb, desktop, site) = (Abb::new(""), Desktop::start().await, abb_fixtures::Fixtures::start().await);
    let browser = Browser::start(&desktop, &abb.folder.path().join("chromium"), &[site.url("user.html")]).await;
    browser.settle_in().await;
    assert_has(&walk_through(&abb, &desktop, "2\nnot a site\n127.0.0.1\n\n").await, &["is not a site pattern"]);
    assert_eq!(json_of(&abb, &["doctor", "--live"]).await["data"]["next"], Value::Null);
    assert_eq!(abb.cli(&["tabs"]).await.lines().count(), 1);
    browser.assert_undisturbed().await;
    for (fault, next) in [
        (&["deny", "127.0.0.1"][..], "abb allow"),
        (&["pause"], "abb resume"),
        (&["disconnect"], "abb setup"),
        (&["stop"], "abb restart"),
    ] {
        abb.cli(fault).await;
        let found = abb.try_cli(&["doctor"]).await;
        assert!(found.code != 0 && found.text.lines().last().unwrap().contains(next), "{}", found.text);
    }
    assert!(!abb.home().join("gateway.json").exists());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_walk_by_extension() {
    let (abb, desktop, site) = (Abb::new(""), Desktop::start().await, abb_fixtures::Fixtures::start().await);
    let person = async {
        let folder = abb.home().join("extension");
        eventually("the extension is written", async || folder.join("pairing.json").exists().then_some(())).await;
        eventually("its path is copied", async || (Path::new(&desktop.clipboard().await) == folder).then_some(()))
            .await;
        let args = [site.url("user.html"), format!("--load-extension={}", folder.display())];
        let browser = Browser::start(&desktop, &abb.folder.path().join("chromium"), &args).await;
        browser.settle_in().await;
        abb.grant_in_extension(&browser, &["127.0.0.1"]).await;
        browser
    };
    let (said, browser) = tokio::join!(walk_through(&abb, &desktop, ""), person);
    assert_has(&said, &["on your clipboard", "Pin the extension"]);
    abb.cli(&["setup", "--remove"]).await;
    abb.cli(&["pause"]).await;
    let said = walk(&abb, &desktop, &["--client", "cursor", "--allow", "https://other.test/login"], "n\n").await;
    assert_has(&said, &["has no effect yet", "grants: other.test.", "No AI client has abb yet", "Run `abb resume`"]);
    assert!(!said.contains("Ready"), "{said}");
    browser.assert_undisturbed().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_hosted_browser_over_tls() {
    let rig = Rig::start(Link::Port, "", &[]).await;
    let abb = &rig.abb;
    let certificate = "abb disconnect; abb stop; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=grid -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE; SSL_CERT_FILE=$PWD/cert.pem abb restart";
    assert_eq!(Abb::finish(&mut abb.shell(certificate)).await.code, 0);
    let mut grid = abb_tests::node("grid.cjs");
    grid.args([&rig.browser.port.to_string(), &rig.browser.path]).current_dir(abb.folder.path());
    let mut grid = grid.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let port = BufReader::new(grid.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let address = format!("wss://127.0.0.1:{port}/?key=in-the-query");

    let refused = abb.try_cli(&["connect", &address]).await.text;
    assert!(refused.contains("401") && !refused.contains("in-the-query"), "{refused}");
    abb.cli(&["connect", &address, "--header", "Authorization: Bearer in-a-header"]).await;
    let cv = abb.downloads().join("cv.txt");
    std::fs::write(&cv, "tea").unwrap();
    rig.open("apply.html").await;
    rig.ok("upload", json!({ "files": [cv] })).await;
    assert_eq!(rig.page("apply", "document.forms[0].cv.files[0].text()").await, "tea");
    abb.cli(&["allow", "--files"]).await;
    rig.fails("open", json!({ "url": cv }), "unsupported").await;
    let told = [abb.cli(&["status", "--json"]).await, abb.file("gateway.log"), abb.file("audit.jsonl")].concat();
    assert!(!told.contains("in-the-query") && !told.contains("in-a-header"), "{told}");
    rig.assert_undisturbed().await;
}
