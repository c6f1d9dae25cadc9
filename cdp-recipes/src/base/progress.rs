//! How far a call has come: the step that it is in, and what became of its input.
//!
//! A call can be cut short at any `await`, by its deadline or by the person's Stop, and its own code then gets no
//! chance to report. So the call writes both facts here as it goes, and whoever ends it adds them to the error.

use std::sync::{Arc, Mutex};

use crate::base::error::{Code, Error};

/// What is known of the latest input that a call gave the page.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Delivery {
    #[default]
    NotSent,
    /// It was sent, and the page shows that it did nothing.
    Rejected,
    /// It was sent, and nothing shows yet whether it arrived.
    Unknown,
    Arrived,
}

#[derive(Default)]
struct Record {
    step: Option<&'static str>,
    delivery: Delivery,
    /// That of the input before, which counts again if the latest turns out not to have left.
    earlier: Delivery,
}

/// Copies share one record.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Record>>);

impl Progress {
    /// Names what the call does from now on, in words that follow "It was", such as "aiming at the element".
    pub fn step(&self, step: &'static str) {
        if self.0.lock().unwrap().step.replace(step) != Some(step) {
            tracing::debug!(step);
        }
    }

    /// The latest [`Progress::step`].
    pub fn doing(&self) -> Option<&'static str> {
        self.0.lock().unwrap().step
    }

    pub fn delivery(&self) -> Delivery {
        self.0.lock().unwrap().delivery
    }

    /// Adds `delivered` to any failure after input, and the step to a timeout.
    pub fn explain(&self, mut error: Error) -> Error {
        let Record { step, delivery, .. } = *self.0.lock().unwrap();
        if let Some(step) = step.filter(|_| error.code == Code::Timeout && !error.details().contains_key("during")) {
            error.message += &format!(" It was {step}.");
            error = error.with("during", step);
        }
        match delivery {
            Delivery::NotSent => error,
            Delivery::Rejected => error.with("delivered", false),
            Delivery::Unknown => error.with("delivered", "unknown"),
            Delivery::Arrived => error.with("delivered", true),
        }
    }

    /// Comes before the input leaves, so that no way out can miss it.
    pub(crate) fn sending(&self) {
        let record = &mut *self.0.lock().unwrap();
        record.earlier = std::mem::replace(&mut record.delivery, Delivery::Unknown);
    }

    /// What the page showed of the latest input. Without any input there is nothing to learn.
    pub(crate) fn learn(&self, delivery: Delivery) {
        let record = &mut *self.0.lock().unwrap();
        if record.delivery != Delivery::NotSent {
            record.delivery = if delivery == Delivery::NotSent { record.earlier } else { delivery };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_tells_its_step_once_and_its_delivery() {
        let progress = Progress::default();
        progress.step("giving input");
        progress.sending();
        let error = progress.explain(progress.explain(Code::Timeout.error("Late.")));
        assert_eq!(error.message, "Late. It was giving input.");
        assert_eq!(error.details()["delivered"], "unknown");
    }

    #[test]
    fn input_that_was_held_back_does_not_hide_the_input_before_it() {
        let progress = Progress::default();
        progress.learn(Delivery::Arrived);
        assert_eq!(progress.delivery(), Delivery::NotSent);
        for delivery in [Delivery::Arrived, Delivery::NotSent] {
            progress.sending();
            progress.learn(delivery);
        }
        assert_eq!(progress.delivery(), Delivery::Arrived);
    }
}
