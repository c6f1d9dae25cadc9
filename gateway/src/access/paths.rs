//! Holds the paths of a request to the roots. A paired agent's are on its own machine, and never this one's.

use std::path::PathBuf;
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::Value;
use url::Url;

use crate::access::grant::Access;
use crate::base::incoming::Transferred;
use crate::policy::disk::Disk;
use crate::policy::{address, paths};
use crate::state::client_files::Place;

impl Access {
    pub(super) fn disk(&self) -> Disk<'_> {
        Disk::new(&self.gateway.home, &self.gateway.config, self.caller.working_folder.as_deref(), self.caller.any_path)
    }

    /// Makes each path absolute and real.
    pub async fn resolve_fields(&self, fields: &[&str], request: &mut Value) -> Result<()> {
        let overwrite = request["overwrite"] == true;
        for (field, value) in request.as_object_mut().into_iter().flatten().filter(|(key, _)| fields.contains(&&***key))
        {
            for named in crate::base::json::strings(value) {
                let path = match (&self.caller.pairing, &**field) {
                    (None, _) => self.disk().resolve_field(field, named)?.into(),
                    (Some(pairing), "files") => self.fetch_input(pairing, named).await?,
                    (Some(_), _) => self.stage_output(field, named, overwrite || field == "out").await?,
                };
                *named = path.to_string_lossy().into();
            }
        }
        Ok(())
    }

    /// This folder under the download folder.
    pub fn download_folder(&self, under: &str) -> Result<PathBuf> {
        match self.caller.pairing {
            Some(_) => self.stage(Place::Downloads(under.into()), false),
            None => Ok(self.disk().download_folder()?.join(under)),
        }
    }

    pub async fn readable_file(&self, named: &str) -> Result<PathBuf> {
        match &self.caller.pairing {
            Some(pairing) => self.fetch_input(pairing, named).await,
            None => self.disk().readable_file(named),
        }
    }

    /// [`Access::readable_file`] for an action that uploads nothing.
    pub async fn input_file(&self, named: &str) -> Result<PathBuf> {
        self.readable_file(named).await.map_err(|error| match error.code {
            Code::UploadFailed => Code::InvalidRequest.error(error.message),
            _ => error,
        })
    }

    /// The file that a path or a `file:` address names, held to the roots. None for a web address.
    pub async fn local_file(&self, typed: &str) -> Option<Result<PathBuf>> {
        if typed.starts_with("file:") {
            let path = |url: Url| url.to_file_path().map_err(|()| paths::foreign(typed));
            return Some(self.address(typed).and_then(path));
        }
        if Url::parse(typed).is_ok_and(|url| url.scheme().len() > 1) {
            return None;
        }
        let found = self.input_file(typed).await;
        (found.is_ok() || paths::looks_like_one(typed) || !typed.contains('/')).then_some(found)
    }

    pub fn transfer(&self) -> Arc<Transferred> {
        let transfer = self.gateway.transfers.begin(self.caller.transfer.as_deref());
        *self.course.transfer.lock().unwrap() = Arc::downgrade(&transfer);
        transfer
    }

    /// An address to go to, from one as people type it or from a local file's path.
    pub fn address(&self, typed: &str) -> Result<Url> {
        let (typed, disk, scope) = (typed.trim(), self.disk(), self.caller.scope());
        let url = Url::parse(typed).ok().filter(|url| url.scheme() == "file");
        if url.is_none() && !paths::looks_like_one(typed) && (scope.is_some() || !disk.has_file(typed)) {
            return address::complete(typed);
        }
        if let Some(scope) = scope {
            return Err(scope.refusal().with_hint("The browser is on another machine. Serve the file over HTTP."));
        }
        let named = match &url {
            Some(url) => url.to_file_path().map_err(|()| paths::foreign(typed))?.to_string_lossy().into_owned(),
            None => typed.into(),
        };
        paths::refuse_foreign(&named)?;
        // Before anything is told of what is on the disk.
        self.gateway.grants.check_files()?;
        let path = disk.resolve(&named)?;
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
