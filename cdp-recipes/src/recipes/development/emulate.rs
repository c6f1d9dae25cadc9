//! Makes the tab a phone, a slow machine, or one in another place. Each call adds to what is in force.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::driver::emulation::{ColorScheme, Emulation, Geolocation, Screen};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::recipes::development::presets;
use crate::recipes::seeing::screenshot::viewport;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Emulate {
    /// Such as iPhone 15 or Pixel 7: its screen, touch and user agent
    pub device: Option<String>,
    /// Of the viewport, in CSS pixels
    #[schemars(range(min = 50, max = 8000))]
    pub width: Option<u32>,
    /// Of the viewport too
    #[schemars(range(min = 50, max = 8000))]
    pub height: Option<u32>,
    /// Device pixels to a CSS pixel
    #[schemars(range(min = 0.5, max = 4))]
    pub scale: Option<f64>,
    /// A touch screen that heeds the viewport tag
    pub mobile: Option<bool>,
    /// light or dark
    color_scheme: Option<ColorScheme>,
    /// Ask the page for less animation
    #[serde(deserialize_with = "motion")]
    pub reduced_motion: Option<bool>,
    /// Such as de-DE
    pub locale: Option<String>,
    /// Such as Asia/Tokyo
    pub timezone: Option<String>,
    /// {latitude, longitude}, or "48.86,2.35"
    #[serde(deserialize_with = "place")]
    geolocation: Option<Geolocation>,
    /// offline, slow-3g, slow-4g, fast-4g or online
    pub network: Option<String>,
    /// How many times slower; 1 ends it
    #[schemars(range(min = 1, max = 20))]
    pub cpu_slowdown: Option<f64>,
    /// First undo all that is in force
    pub reset: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Emulated {
    #[serde(flatten)]
    in_force: Emulation,
    /// Where the page is wider than the viewport: it overflows, or lacks a viewport tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    page_width: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Environment {
    locale: Option<String>,
    timezone: Option<String>,
    /// All that there are, where the one asked for is unknown.
    timezones: Vec<String>,
    chrome_version: Option<String>,
}

fn place<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Geolocation>, D::Error> {
    let from_text = |text: &str| {
        let (latitude, longitude) = text.split_once(',')?;
        Some(Geolocation {
            latitude: latitude.trim().parse().ok()?,
            longitude: longitude.trim().parse().ok()?,
            accuracy: None,
        })
    };
    let place = match Value::deserialize(from)? {
        Value::String(text) => from_text(&text),
        fields => Geolocation::deserialize(fields).ok(),
    };
    let is_on_earth = |place: &Geolocation| {
        place.latitude.abs() <= 90.0
            && place.longitude.abs() <= 180.0
            && place.accuracy.is_none_or(|metres| metres >= 0.0)
    };
    let wrong = "`geolocation` must have a `latitude` from -90 to 90, and a `longitude` from -180 to 180";
    place.filter(is_on_earth).map(Some).ok_or_else(|| serde::de::Error::custom(wrong))
}

/// Also in the words of CSS.
fn motion<'de, D: Deserializer<'de>>(from: D) -> Result<Option<bool>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(word) if ["reduce", "no-preference"].contains(&&*word) => Ok(Some(word == "reduce")),
        flag => {
            Option::deserialize(flag).map_err(|_| serde::de::Error::custom("`reducedMotion` must be true or false"))
        }
    }
}

impl Emulate {
    /// Whether it changes the emulation, and does not only ask for it.
    pub fn changes(&self) -> bool {
        *self != Self::default()
    }

    /// The names that `device` takes.
    pub fn devices() -> String {
        presets::device_names()
    }
}

pub async fn emulate(cx: &Context, request: Emulate) -> Result<Emulated> {
    let (retained, main) = (&cx.page().memory.retained, cx.main_frame());
    if request.changes() {
        let former = retained.emulation();
        let wanted =
            with_changes(cx, if request.reset { Emulation::default() } else { former.clone() }, request).await?;
        // The page answers a new size or a network that is back, and may write.
        cx.before_acting(&main, Some("")).await?;
        retained.set_emulation(cx.reader(), wanted);
        // All or nothing, also where the call ends early.
        let undo = scopeguard::guard(former, |former| {
            retained.set_emulation(cx.reader(), former);
            cx.page().follow_memory();
        });
        cx.unless_blocked(cx.emulator().apply_emulation()).await?;
        scopeguard::ScopeGuard::into_inner(undo);
        if cx.check(&main).is_ok() {
            cx.settle(&main).await?;
        }
    }
    let in_force = retained.emulation();
    let page_width = match in_force.screen {
        Some(screen) => {
            viewport(cx).await.ok().map(|seen| seen.page_width as u32).filter(|width| *width > screen.width + 1)
        }
        None => None,
    };
    Ok(Emulated { in_force, page_width })
}

async fn with_changes(cx: &Context, mut emulation: Emulation, request: Emulate) -> Result<Emulation> {
    let device = request.device.as_deref().map(presets::device).transpose()?;
    let network = request.network.as_deref().map(presets::network).transpose()?;
    // As a system writes it: de_DE.UTF-8.
    let locale =
        request.locale.as_ref().map(|name| name.trim().split('.').next().unwrap_or_default().replace('_', "-"));
    let timezone = request.timezone.as_ref().map(|name| name.trim().replace(' ', "_"));
    let known: Environment = match device.is_some() || locale.is_some() || timezone.is_some() {
        true => cx.js(&cx.main_frame(), PageFn::Environment, json!({ "locale": locale, "timezone": timezone })).await?,
        false => Environment::default(),
    };
    if let Some(locale) = locale {
        let unknown = || Code::InvalidRequest.error(format!("Unknown locale {locale:.64?}.")).with("field", "locale");
        let spelt = known.locale.filter(|name| !name.is_empty());
        emulation.locale = Some(spelt.ok_or_else(|| unknown().with_hint("Pass a language tag, such as de or pt-BR."))?);
    }
    if let Some(timezone) = timezone {
        let unknown = || presets::unknown("timezone", &timezone, known.timezones.iter().map(String::as_str));
        emulation.timezone = Some(known.timezone.filter(|name| !name.is_empty()).ok_or_else(unknown)?);
    }
    if let Some(device) = device {
        // The page tells the version only while it has not been told that it is an iPhone.
        let version = cx.page().memory.chrome_version.get_or_init(|| known.chrome_version.unwrap_or_default());
        (emulation.device, emulation.screen) = (Some(device.0), Some(device.screen()));
        emulation.user_agent = device.user_agent(version);
    }
    let Emulate { width, height, scale, mobile, .. } = request;
    if width.is_some() || height.is_some() || scale.is_some() || mobile.is_some() {
        let now = match (emulation.screen, width.zip(height)) {
            (Some(screen), _) => screen,
            (None, Some((width, height))) => Screen { width, height, scale: 1.0, mobile: false },
            (None, None) => {
                let view = viewport(cx).await?.view;
                Screen { width: view.width as u32, height: view.height as u32, scale: 1.0, mobile: false }
            }
        };
        emulation.screen = Some(Screen {
            width: width.unwrap_or(now.width),
            height: height.unwrap_or(now.height),
            scale: scale.unwrap_or(now.scale),
            mobile: mobile.unwrap_or(now.mobile),
        });
    }
    Ok(Emulation {
        color_scheme: request.color_scheme.or(emulation.color_scheme),
        reduced_motion: request.reduced_motion.or(emulation.reduced_motion),
        geolocation: request.geolocation.or(emulation.geolocation),
        network: network.unwrap_or(emulation.network),
        cpu_slowdown: request.cpu_slowdown.or(emulation.cpu_slowdown).filter(|rate| *rate > 1.0),
        ..emulation
    })
}
