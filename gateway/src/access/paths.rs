//! Holds the paths of a request to the roots.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::Value;
use url::Url;

use crate::access::grant::Access;
use crate::base::home::expand_home;
use crate::base::incoming::Transferred;
use crate::policy::{address, paths};
use crate::state::agents::Caller;
use crate::state::gateway::Gateway;

fn roots(gateway: &Gateway, caller: &Caller) -> Vec<PathBuf> {
    paths::roots(gateway.config.files.roots.as_deref(), caller.working_folder.as_deref())
}

/// Where a relative path starts.
fn start(gateway: &Gateway, caller: &Caller) -> PathBuf {
    let typed_in = caller.working_folder.clone().filter(|_| caller.any_path);
    typed_in.or_else(|| roots(gateway, caller).into_iter().next()).unwrap_or_default()
}

fn resolve(gateway: &Gateway, caller: &Caller, named: &str) -> Result<PathBuf> {
    paths::refuse_foreign(named)?;
    if !caller.any_path {
        return paths::resolve(&gateway.home, &roots(gateway, caller), named);
    }
    let path = start(gateway, caller).join(expand_home(Path::new(named)));
    Ok(paths::real(&path).unwrap_or(path))
}

/// The download folder, or the first root where the roots leave that out.
fn download_folder(gateway: &Gateway, caller: &Caller) -> Result<PathBuf> {
    let roots = roots(gateway, caller);
    let usual = paths::downloads().filter(|folder| roots.iter().any(|root| folder.starts_with(root)));
    usual.or(roots.into_iter().next()).ok_or_else(|| Code::PathNotAllowed.error("There is no folder to save in."))
}

/// Makes each path absolute and real. A folder keeps the separator at its end.
pub fn resolve_fields(gateway: &Gateway, caller: &Caller, fields: &[&str], request: &mut Value) -> Result<()> {
    for (field, value) in request.as_object_mut().into_iter().flatten().filter(|(key, _)| fields.contains(&&***key)) {
        for named in crate::base::json::strings(value) {
            let is_bare = !named.contains(std::path::is_separator) && !["", ".", "..", "~"].contains(&&**named);
            if field == "filename" && is_bare {
                *named = download_folder(gateway, caller)?.join(paths::SAVED).join(&named).to_string_lossy().into();
            }
            let end = if named.ends_with(std::path::is_separator) { std::path::MAIN_SEPARATOR_STR } else { "" };
            *named = format!("{}{end}", resolve(gateway, caller, named)?.display());
        }
    }
    Ok(())
}

impl Access {
    pub fn download_folder(&self) -> Result<PathBuf> {
        download_folder(&self.gateway, &self.caller)
    }

    /// A file that the browser is to read. A folder could hold dot-files and links.
    pub fn readable_file(&self, named: &str) -> Result<PathBuf> {
        let path = resolve(&self.gateway, &self.caller, named)?;
        let no_file =
            || Code::UploadFailed.error(format!("{named:?} is a folder, or does not exist.")).with_hint("Name a file.");
        if path.is_file() { Ok(path) } else { Err(no_file()) }
    }

    /// The file that a path or a `file:` address names, held to the roots. None for a web address.
    pub fn local_file(&self, typed: &str) -> Option<Result<PathBuf>> {
        if typed.starts_with("file:") {
            let path = |url: Url| url.to_file_path().map_err(|()| paths::foreign(typed));
            return Some(self.address(typed).and_then(path));
        }
        if Url::parse(typed).is_ok_and(|url| url.scheme().len() > 1) {
            return None;
        }
        let missing = || Code::InvalidRequest.error(format!("{typed:?} is a folder, or does not exist."));
        match resolve(&self.gateway, &self.caller, typed) {
            Ok(path) if path.is_file() => Some(Ok(path)),
            found if paths::looks_like_one(typed) || !typed.contains('/') => Some(found.and_then(|_| Err(missing()))),
            _ => None,
        }
    }

    pub fn transfer(&self) -> Arc<Transferred> {
        let transfer = self.gateway.transfers.begin(self.caller.transfer.as_deref());
        *self.course.transfer.lock().unwrap() = Arc::downgrade(&transfer);
        transfer
    }

    /// An address to go to, from one as people type it or from a local file's path.
    pub fn address(&self, typed: &str) -> Result<Url> {
        let typed = typed.trim();
        let url = Url::parse(typed).ok().filter(|url| url.scheme() == "file");
        let named = match &url {
            Some(url) => url.to_file_path().map_err(|()| paths::foreign(typed))?.to_string_lossy().into_owned(),
            None if paths::looks_like_one(typed) || start(&self.gateway, &self.caller).join(typed).is_file() => {
                typed.into()
            }
            None => return address::complete(typed),
        };
        paths::refuse_foreign(&named)?;
        // Before anything is told of what is on the disk.
        self.gateway.grants.check_files()?;
        let path = resolve(&self.gateway, &self.caller, &named)?;
        let refused = |why: &str| Code::BadUrl.error(format!("{} {why}.", path.display())).with_hint("Name a file.");
        if !path.is_file() {
            return Err(refused(if path.is_dir() { "is a folder" } else { "does not exist" }));
        }
        let mut real = Url::from_file_path(&path).map_err(|()| refused("has no address"))?;
        real.set_query(url.as_ref().and_then(Url::query));
        real.set_fragment(url.as_ref().and_then(Url::fragment));
        Ok(real)
    }
}
