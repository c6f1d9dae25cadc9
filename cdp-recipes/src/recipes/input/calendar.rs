//! Sets a read-only date field through the calendar that it opens.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::element::field::{Field, Kind, ReadBack, read_field};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::click::{click_element, click_point};
use crate::recipes::input::entry::{Entry, enter};
use crate::recipes::input::native_list::choose_native;
use crate::recipes::input::press::press_chord;

/// For the calendar to open, and to turn a page.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Serialize)]
pub struct Date {
    year: u32,
    month: u32,
    day: u32,
}

impl Date {
    /// Only as 2030-12-31, since 01/02 is two different days.
    pub fn parse(text: &str) -> Option<Self> {
        static ISO: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$").expect("it is fixed")
        });
        let [year, month, day] = ISO.captures(text.trim())?.extract().1.map(|part| part.parse().unwrap_or_default());
        Some(Self { year, month, day })
    }

    /// As a field of parts takes it, where those are in this order, such as `mdy`.
    pub fn in_order(self, order: &str) -> Option<String> {
        let part = |letter| match letter {
            'y' => format!("{:04}", self.year),
            'm' => format!("{:02}", self.month),
            _ => format!("{:02}", self.day),
        };
        ["mdy", "dmy", "ymd"].contains(&order).then(|| order.chars().map(part).collect())
    }

    /// In any order, and with the month as a number or as a word.
    fn is_shown_by(self, text: &str) -> bool {
        let mut numbers: Vec<u32> = text.split(|ch: char| !ch.is_ascii_digit()).flat_map(str::parse).collect();
        let mut take = |wanted: u32| numbers.iter().position(|number| *number == wanted).map(|at| numbers.remove(at));
        let (year, day) = (take(self.year).or_else(|| take(self.year % 100)), take(self.day));
        year.and(day).is_some() && (take(self.month).is_some() || text.contains(char::is_alphabetic))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    /// None where the calendar has no way to go on.
    handle: Option<Handle>,
    /// The month that it shows.
    shown: i64,
    #[serde(default)]
    is_day: bool,
    /// For its year field, which is a list or a text field.
    value: Option<String>,
    #[serde(default)]
    is_list: bool,
}

/// None where the field opens no calendar.
pub async fn pick_date(cx: &Context, field: &Field, date: Date) -> Result<Option<ReadBack>> {
    let frame = &field.element.frame;
    let mut args = json!(date);
    args["handle"] = json!(field.element.handle);
    click_element(cx, &field.element).await?;
    let (mut last_shown, mut since, mut has_opened) = (None, Instant::now(), false);
    // Some close a moment after the focus has gone to their year field, once for each time that it did.
    let (mut reopens, mut was_open) = (0, false);
    loop {
        let step: Option<Step> = cx.js(frame, PageFn::NextInCalendar, args.clone()).await?;
        let is_open = step.is_some();
        has_opened |= is_open;
        let has_closed = std::mem::replace(&mut was_open, is_open) && !is_open;
        let Some((Some(handle), step)) =
            step.filter(|step| Some(step.shown) != last_shown).map(|step| (step.handle, step))
        else {
            let is_late = since.elapsed() >= PATIENCE;
            if reopens > 0 && (has_closed || !is_open && is_late) {
                click_element(cx, &field.element).await?;
                (last_shown, since, reopens) = (None, Instant::now(), reopens - 1);
            } else if !is_late {
                cx.next_change().await;
            } else if has_opened {
                let error =
                    Code::NotEditable.error(format!("The calendar of {} does not go to that date.", field.label));
                return Err(error.with_hint("It may allow only some dates. Take a snapshot, and click in it."));
            } else {
                return Ok(None);
            }
            continue;
        };
        let element = Element { frame: frame.clone(), handle };
        reopens += u32::from(step.value.is_some());
        let worked = match step.value {
            Some(year) if step.is_list => choose_native(cx, &element, &[year]).await.map(drop),
            Some(year) => {
                enter(cx, &field.part(element, Kind::Line), Entry::replacing(&year)).await?;
                press_chord(cx, frame, "Tab").await
            }
            None => click_element(cx, &element).await,
        };
        match worked {
            Err(error) if reopens > 0 && matches!(error.code, Code::ElementNotVisible | Code::StaleRef) => continue,
            worked => worked?,
        }
        if step.is_day {
            close_calendar(cx, field).await?;
            let content = read_field(cx, field).await?;
            return Ok(Some(ReadBack::of(
                &content,
                Evidence::by("the field's date", date.is_shown_by(&content.value)),
            )));
        }
        (last_shown, since) = (Some(step.shown), Instant::now());
    }
}

/// An open one would cover the next field. It goes as the focus moves on, or as something else is pressed.
pub async fn close_calendar(cx: &Context, field: &Field) -> Result<()> {
    let frame = &field.element.frame;
    let is_open = async || cx.js(frame, PageFn::HasCalendarOpen, field.element.arg()).await.unwrap_or(false);
    if is_open().await {
        press_chord(cx, frame, "Tab").await?;
        cx.await_timers(frame).await?;
    }
    if is_open().await
        && let Some(point) = cx.js(frame, PageFn::SpotBeside, field.element.arg()).await?
    {
        click_point(cx, frame, point).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Date;

    #[test]
    fn a_date_is_known_in_the_fields_own_form() {
        let date = Date::parse("2031-03-09").unwrap();
        assert!(["03/09/2031", "9.3.31", "March 9, 2031 12:00"].iter().all(|text| date.is_shown_by(text)));
        assert!(!["", "2031-03-10", "2031-04-09", "March 9, 2030"].iter().any(|text| date.is_shown_by(text)));
    }
}
