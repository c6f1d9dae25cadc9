//! The device, language, place and speed that a tab is made to have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is absent is as the browser has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Emulation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<&'static str>,
    #[serde(flatten)]
    pub screen: Option<Screen>,
    #[serde(skip)]
    pub user_agent: Option<UserAgent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color_scheme: Option<ColorScheme>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reduced_motion: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub geolocation: Option<Geolocation>,
    #[serde(flatten)]
    pub network: Option<Throttling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_slowdown: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Screen {
    pub width: u32,
    pub height: u32,
    pub scale: f64,
    pub mobile: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UserAgent {
    pub header: String,
    /// What Chrome on Android tells in client hints. Safari has none.
    pub android: Option<Android>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Android {
    pub chrome_version: String,
    pub is_phone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ColorScheme {
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Geolocation {
    pub latitude: f64,
    pub longitude: f64,
    /// In metres (10)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Throttling {
    #[serde(rename = "network")]
    pub name: &'static str,
    pub latency_ms: u32,
    /// 0 when offline.
    pub download_kbps: u32,
    pub upload_kbps: u32,
}

impl Emulation {
    pub fn is_on(&self) -> bool {
        *self != Self::default()
    }

    pub fn is_mobile(&self) -> bool {
        self.screen.is_some_and(|screen| screen.mobile)
    }
}
