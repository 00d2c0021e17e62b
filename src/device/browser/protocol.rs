//! What the page answers. None of it is trusted. `js/embedded/page/main.js` is the other end.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::device::capabilities::{Capabilities, Trials};
use crate::device::{Id, Timings};
use crate::target::{Engine, Settings, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Webgl2,
    Webgl1,
    Webgpu,
}

impl Api {
    pub fn of(settings: &Settings) -> Self {
        match (settings.engine, settings.target) {
            (Engine::Compute, _) => Self::Webgpu,
            (_, Target::Webgl2) => Self::Webgl2,
            (_, Target::Webgl1) => Self::Webgl1,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply<T> {
    Answer(T),
    Failure(Failure),
}

#[derive(Debug, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub program: Option<Id>,
    pub part: Option<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    Rejected,
    Unavailable,
    Missing,
    Lost,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Vertex,
    Fragment,
    Link,
    Wgsl,
}

/// One API of one browser.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub browser: String,
    #[serde(flatten)]
    pub capabilities: Capabilities,
    #[serde(flatten)]
    pub trials: Trials,
    pub max_varying_vectors: usize,
    pub max_int: usize,
    /// As llvmpipe does, which WebKit would not name.
    pub cuts_loops: bool,
}

impl Description {
    /// Makes each name one short line, and has the renderer's say whose it is.
    pub fn tidied(mut self) -> Self {
        const MOST_LETTERS: usize = 200;
        let Capabilities { renderer, vendor, version, extensions, .. } = &mut self.capabilities;
        extensions.truncate(1000);
        for name in [&mut self.browser, &mut *renderer, vendor, version].into_iter().chain(extensions) {
            *name = name
                .chars()
                .take(MOST_LETTERS)
                .map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c })
                .collect();
        }
        *renderer = format!("{} on {renderer}", self.browser);
        self
    }
}

/// In milliseconds.
#[derive(Deserialize)]
pub struct Times {
    compile: f64,
    link: f64,
    upload: f64,
    download: f64,
    timed: Option<f64>,
}

impl From<Times> for Timings {
    fn from(Times { compile, link, upload, download, timed }: Times) -> Self {
        const A_DAY: f64 = 86_400.0;
        let time = |milliseconds: f64| Duration::from_secs_f64((milliseconds / 1e3).clamp(0.0, A_DAY));
        Self {
            compile: time(compile),
            link: time(link),
            upload: time(upload),
            download: time(download),
            timed: timed.map(time),
        }
    }
}
