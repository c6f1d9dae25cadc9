//! The saved playbooks: the files in `playbooks/` of the home folder.

use std::path::{Path, PathBuf};

use cdp_recipes::{Code, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::home::{Home, read_text, write_whole};
use crate::policy::pattern::Pattern;
use crate::state::playbooks::format::{MAX_BYTES, Playbook};
use crate::state::playbooks::template::{self, malformed};

const FOLDER: &str = "playbooks";
const MAX_SAVED: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    name: String,
    site: String,
    description: String,
    /// Those with a default end in `?`.
    params: Vec<String>,
    /// Why the file cannot be run.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

pub fn read(path: &Path) -> Result<Playbook> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(Code::TooLarge.error("A playbook has at most 8 MiB."));
    }
    Playbook::parse(&read_text(path).map_err(|cause| malformed(format!("{}: {cause}", path.display())))?)
}

fn files(home: &Home) -> Vec<(String, PathBuf)> {
    let paths = std::fs::read_dir(home.path(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")));
    let mut files: Vec<_> = paths.filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path))).collect();
    files.sort();
    files
}

/// In any letter case, as most people's file systems take it.
pub fn find(home: &Home, name: &str) -> Option<PathBuf> {
    files(home).into_iter().find(|(own, _)| own.to_lowercase() == name.to_lowercase()).map(|(_, path)| path)
}

/// By site, then by name. With a host, only those for it.
pub fn list(home: &Home, host: Option<&str>) -> Vec<Listed> {
    let describe = |(name, path): (String, PathBuf)| {
        let playbook = read(&path);
        let problem = playbook.as_ref().err().map(|error| error.message.clone());
        let Playbook { site, description, params, .. } = playbook.unwrap_or_default();
        let params = params.into_iter().map(|(name, param)| name + if param.default.is_some() { "?" } else { "" });
        Listed { name, site, description: description.chars().take(200).collect(), params: params.collect(), problem }
    };
    let fits = |listed: &Listed| {
        host.is_none_or(|host| Pattern::try_from(listed.site.clone()).is_ok_and(|site| site.covers(host)))
    };
    let mut listed: Vec<_> = files(home).into_iter().take(MAX_SAVED).map(describe).filter(fits).collect();
    listed.sort_by(|one, other| one.site.cmp(&other.site));
    listed
}

/// A name that is taken gets a number, unless that playbook is to be replaced.
pub fn save(home: &Home, playbook: &mut Playbook, overwrite: bool) -> Result<PathBuf> {
    let plain = |ch: char| if template::is_name(&ch.to_string()) { ch } else { '-' };
    let wanted: String = playbook.name.chars().take(50).map(plain).collect();
    if files(home).len() >= MAX_SAVED && !overwrite {
        let hint = format!("Ask the person to remove some from {}.", home.path(FOLDER).display());
        return Err(Code::TooLarge.error(format!("{MAX_SAVED} playbooks are saved already.")).with_hint(hint));
    }
    let mut names = [wanted.clone()].into_iter().chain((2..).map(|nth| format!("{wanted}-{nth}")));
    playbook.name = names.find(|name| overwrite || find(home, name).is_none()).unwrap_or_default();
    let path = find(home, &playbook.name).unwrap_or_else(|| home.path(FOLDER).join(format!("{}.json", playbook.name)));
    write_whole(&path, playbook.text().as_bytes()).map(|()| path)
}
