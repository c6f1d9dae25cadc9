//! Tells the browser what a tab is to emulate.

use futures::future::join_all;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::driver::emulation::{Android, Emulation, Screen, Throttling};
use crate::driver::scripts::emulate_place;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tracker::Tracker;

/// For the tab and for each of its frames in other processes. Those for no emulation undo the others.
fn frame_commands(emulation: &Emulation) -> Vec<(&'static str, Value)> {
    let motion = emulation.reduced_motion.map(|is_reduced| if is_reduced { "reduce" } else { "no-preference" });
    let features = [("prefers-color-scheme", json!(emulation.color_scheme)), ("prefers-reduced-motion", json!(motion))];
    let features = features.into_iter().filter(|(_, value)| !value.is_null());
    let features: Vec<_> = features.map(|(name, value)| json!({ "name": name, "value": value })).collect();
    let touch = match emulation.is_mobile() {
        true => json!({ "enabled": true, "maxTouchPoints": 5 }),
        false => json!({ "enabled": false }),
    };
    let (offline, latency, down, up) = match emulation.network {
        Some(Throttling { latency_ms, download_kbps, upload_kbps, .. }) => {
            (download_kbps == 0, latency_ms, i64::from(download_kbps) * 125, i64::from(upload_kbps) * 125)
        }
        None => (false, 0, -1, -1),
    };
    vec![
        ("Emulation.setEmulatedMedia", if features.is_empty() { json!({}) } else { json!({ "features": features }) }),
        ("Emulation.setTouchEmulationEnabled", touch),
        ("Emulation.setUserAgentOverride", user_agent(emulation)),
        (
            "Network.emulateNetworkConditions",
            json!({ "offline": offline, "latency": latency, "downloadThroughput": down, "uploadThroughput": up }),
        ),
    ]
}

/// The last three hold for a whole process. A frame from another site may be in the process of a tab of the person's.
fn tab_commands(emulation: &Emulation) -> Vec<(&'static str, Value)> {
    let metrics = |Screen { width, height, scale, mobile }| {
        let kind = if width > height { "landscapePrimary" } else { "portraitPrimary" };
        let mut metrics = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": scale, "mobile": mobile,
        });
        if mobile {
            metrics["screenOrientation"] = json!({ "type": kind, "angle": if width > height { 90 } else { 0 } });
        }
        ("Emulation.setDeviceMetricsOverride", metrics)
    };
    let locale = emulation.locale.as_ref().map_or(json!({}), |locale| json!({ "locale": locale }));
    let own = [
        // A phone's fade in and out, and would make two pictures of one page differ.
        ("Emulation.setScrollbarsHidden", json!({ "hidden": emulation.is_mobile() })),
        emulation.screen.map_or(("Emulation.clearDeviceMetricsOverride", json!({})), metrics),
        ("Emulation.setLocaleOverride", locale),
        ("Emulation.setTimezoneOverride", json!({ "timezoneId": emulation.timezone.as_deref().unwrap_or_default() })),
        ("Emulation.setCPUThrottlingRate", json!({ "rate": emulation.cpu_slowdown.map_or(json!(1), Value::from) })),
    ];
    own.into_iter().chain(frame_commands(emulation)).collect()
}

fn user_agent(Emulation { user_agent, locale, .. }: &Emulation) -> Value {
    let mut params = json!({ "userAgent": user_agent.as_ref().map_or("", |agent| &agent.header) });
    if let Some(locale) = locale {
        params["acceptLanguage"] = locale.as_str().into();
    }
    if let Some(Android { chrome_version, is_phone }) = user_agent.as_ref().and_then(|agent| agent.android.as_ref()) {
        params["userAgentMetadata"] = json!({
            "brands": [{ "brand": "Chromium", "version": chrome_version }], "mobile": is_phone,
            "platform": "Android", "platformVersion": "", "architecture": "", "model": "",
        });
    }
    params
}

impl Tracker {
    /// Brings the browser in line with the tab's memory, whether or not the future is awaited.
    pub fn follow_emulation(&self) -> impl Future<Output = Result<()>> + use<> {
        self.emulate(self.memory.emulation())
    }

    pub fn emulate(&self, wanted: Emulation) -> impl Future<Output = Result<()>> + use<> {
        let former = std::mem::replace(&mut *self.emulated.lock().unwrap(), wanted.clone());
        if former.network.is_some() != wanted.network.is_some() {
            drop(self.intercept_anew());
        }
        let sessions = if former == wanted { Vec::new() } else { self.frame_sessions() };
        let replies = join_all(sessions.iter().map(|session| self.send_changes(session, &former, &wanted)));
        if former.is_on() != wanted.is_on() {
            sessions.iter().for_each(|session| drop(self.tune(session)));
        }
        async { replies.await.into_iter().next().unwrap_or(Ok(())) }
    }

    pub fn emulate_in_new(&self, session: &Session) {
        let wanted = self.emulated.lock().unwrap().clone();
        drop(self.send_changes(session, &Emulation::default(), &wanted));
    }

    /// What has not changed is left alone, since a raw CDP client may have set it.
    fn send_changes(
        &self,
        session: &Session,
        former: &Emulation,
        wanted: &Emulation,
    ) -> impl Future<Output = Result<()>> + use<> {
        // The browser's own override needs a permission that would give the site's other tabs the real place.
        if former.geolocation != wanted.geolocation {
            self.replace_script(session, "place", emulate_place(&json!(wanted.geolocation)));
        }
        let commands = if *session == self.top { tab_commands } else { frame_commands };
        let changed = commands(wanted).into_iter().zip(commands(former)).filter(|(now, before)| now != before);
        let replies = join_all(changed.map(|((method, params), _)| session.call::<IgnoredAny, _>(method, params)));
        async { replies.await.into_iter().try_for_each(|reply| reply.map(drop)) }
    }
}
