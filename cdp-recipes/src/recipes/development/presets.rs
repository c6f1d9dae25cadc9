//! The devices and the networks that `emulate` knows by name.

use crate::base::error::{Code, Error, Result};
use crate::driver::emulation::{Android, Screen, Throttling, UserAgent};

#[derive(Clone, Copy, PartialEq)]
enum System {
    IPhone,
    IPad,
    AndroidPhone,
    AndroidTablet,
    Desktop,
}

/// Its name, and its upright screen in CSS pixels.
#[derive(Clone, Copy)]
pub struct Device(pub &'static str, u32, u32, f64, System);

const DEVICES: &[Device] = {
    use System::*;
    &[
        Device("iPhone SE", 375, 667, 2.0, IPhone),
        Device("iPhone 12", 390, 844, 3.0, IPhone),
        Device("iPhone 13", 390, 844, 3.0, IPhone),
        Device("iPhone 14", 390, 844, 3.0, IPhone),
        Device("iPhone 14 Pro", 393, 852, 3.0, IPhone),
        Device("iPhone 14 Pro Max", 430, 932, 3.0, IPhone),
        Device("iPhone 15", 393, 852, 3.0, IPhone),
        Device("iPhone 15 Pro", 393, 852, 3.0, IPhone),
        Device("iPhone 15 Pro Max", 430, 932, 3.0, IPhone),
        Device("iPhone 16", 393, 852, 3.0, IPhone),
        Device("iPhone 16 Pro", 402, 874, 3.0, IPhone),
        Device("iPhone 16 Pro Max", 440, 956, 3.0, IPhone),
        Device("iPad Mini", 768, 1024, 2.0, IPad),
        Device("iPad Air", 820, 1180, 2.0, IPad),
        Device("iPad Pro", 1024, 1366, 2.0, IPad),
        Device("Pixel 5", 393, 851, 2.75, AndroidPhone),
        Device("Pixel 7", 412, 915, 2.625, AndroidPhone),
        Device("Pixel 8", 412, 915, 2.625, AndroidPhone),
        Device("Galaxy S24", 360, 780, 3.0, AndroidPhone),
        Device("Moto G Power", 412, 823, 1.75, AndroidPhone),
        Device("Galaxy Tab S4", 712, 1138, 2.25, AndroidTablet),
        Device("Laptop", 1366, 768, 1.0, Desktop),
        Device("Desktop", 1920, 1080, 1.0, Desktop),
    ]
};

/// With the figures of Chrome's DevTools, which now call `fast-3g` "Slow 4G", and `slow-3g` "3G".
const NETWORKS: &[(&str, Option<[u32; 3]>)] = &[
    ("online", None),
    ("offline", Some([0, 0, 0])),
    ("slow-3g", Some([2000, 400, 400])),
    ("3g", Some([2000, 400, 400])),
    ("fast-3g", Some([563, 1440, 675])),
    ("slow-4g", Some([563, 1440, 675])),
    ("fast-4g", Some([165, 8100, 1350])),
    ("4g", Some([165, 8100, 1350])),
];
const MAX_NEAR: usize = 5;

/// Letter case, spaces and dashes do not count in a name.
fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(64).collect::<String>().to_lowercase()
}

/// Lists the names that are most like it.
pub fn unknown<'a>(field: &str, wrong: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let (mut near, typed) = (known.collect::<Vec<_>>(), folded(wrong));
    // A time zone is often named by its city alone.
    let likeness = |name: &str| {
        let parts = name.split('/').skip(1).chain([name]);
        parts.map(|part| strsim::sorensen_dice(&typed, &folded(part))).fold(0.0, f64::max)
    };
    near.sort_by(|one, other| likeness(other).total_cmp(&likeness(one)));
    near.truncate(MAX_NEAR);
    let error = Code::InvalidRequest.error(format!("Unknown {field} {wrong:.64?}. Near it: {}.", near.join(", ")));
    error.with("field", field).with("near", near).with_hint("Pass one of those. The action's help lists more.")
}

pub fn device(name: &str) -> Result<Device> {
    let found = DEVICES.iter().find(|device| folded(device.0) == folded(name));
    found.copied().ok_or_else(|| unknown("device", name, DEVICES.iter().map(|device| device.0)))
}

pub fn network(name: &str) -> Result<Option<Throttling>> {
    let found = NETWORKS.iter().find(|network| folded(network.0) == folded(name));
    let &(name, figures) = found.ok_or_else(|| unknown("network", name, NETWORKS.iter().map(|network| network.0)))?;
    Ok(figures.map(|[latency_ms, download_kbps, upload_kbps]| Throttling {
        name,
        latency_ms,
        download_kbps,
        upload_kbps,
    }))
}

pub fn device_names() -> String {
    DEVICES.iter().map(|device| device.0).collect::<Vec<_>>().join(", ")
}

impl Device {
    pub fn screen(self) -> Screen {
        let Self(_, width, height, scale, system) = self;
        Screen { width, height, scale, mobile: system != System::Desktop }
    }

    pub fn user_agent(self, chrome_version: &str) -> Option<UserAgent> {
        let safari = |system| UserAgent {
            header: format!(
                "Mozilla/5.0 ({system} 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1"
            ),
            android: None,
        };
        let chrome = |is_phone| UserAgent {
            header: format!(
                "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{chrome_version}.0.0.0 {}Safari/537.36",
                if is_phone { "Mobile " } else { "" }
            ),
            android: Some(Android { chrome_version: chrome_version.into(), is_phone }),
        };
        match self.4 {
            System::IPhone => Some(safari("iPhone; CPU iPhone OS")),
            System::IPad => Some(safari("iPad; CPU OS")),
            System::AndroidPhone => Some(chrome(true)),
            System::AndroidTablet => Some(chrome(false)),
            System::Desktop => None,
        }
    }
}
