//! One browser's page, from starting it to what its failures mean.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::find::{Way, way_to};
use super::keeper::Keeper;
use super::link::{Batch, Farewell, Halt, Link};
use super::protocol::{Api, Description, Failure, FailureKind};
use super::server::Server;
use super::{Browsers, Notice};
use crate::device::Deadline;
use crate::diagnostic::{Code, Diagnostic, Error, Result};

const REMOTE: &str = "remote";
const START_LIMIT: Duration = Duration::from_secs(60);

pub struct Tab {
    name: String,
    link: Option<Link>,
    described: HashMap<Api, Description>,
    keeper: Option<Keeper>,
    server: Option<Server>,
    /// Why no page came when one was last waited for. A batch then waits no more.
    absence: Option<Error>,
    has_begun: bool,
}

impl Tab {
    pub(super) fn new(name: &str) -> Self {
        let (link, described, keeper, server, absence, has_begun) = Default::default();
        Self { name: name.to_owned(), link, described, keeper, server, absence, has_begun }
    }

    /// Gets a page if there is none, and tells what it can do.
    pub fn describe(&mut self, api: Api, browsers: &Browsers, patience: Duration) -> Result<Description> {
        self.connect(browsers, patience)?;
        if !self.described.contains_key(&api) {
            let (question, deadline) = (json!({"op": "describe", "api": api}), Deadline::after(START_LIMIT));
            let answer = self.ask::<Description>(Batch::default(), question, 0, deadline);
            let (description, _) = answer.map_err(|halt| self.explain(halt, deadline))?;
            self.described.insert(api, description.tidied());
        }
        Ok(self.described[&api].clone())
    }

    /// Shows a result on the page, if there is one.
    pub fn report(&mut self, title: &str, has_passed: bool, text: &str) {
        let commands = vec![json!({"op": "report", "title": title, "passed": has_passed, "text": text})];
        let _ = self.tell(Batch { commands, ..Batch::default() }, Deadline::after(Duration::from_secs(1)));
    }

    fn connect(&mut self, browsers: &Browsers, patience: Duration) -> Result<()> {
        // A page that was loaded again, or in another tab, takes over.
        if let Some(stream) = self.server.as_ref().and_then(|server| server.sockets.try_iter().last()) {
            self.link.take().into_iter().for_each(|old| old.close(Farewell::Replaced));
            (self.link, self.absence) = (Some(Link::new(stream)), None);
            self.described.clear();
        }
        if self.link.as_ref().is_some_and(Link::is_open) {
            return Ok(());
        }
        self.hang_up();
        if self.absence.is_none() {
            self.absence = self.invite(browsers, patience).and_then(|limit| self.await_page(limit)).err();
            self.has_begun = true;
        }
        self.absence.clone().map_or(Ok(()), |error| {
            self.keeper = None;
            Err(error)
        })
    }

    /// Asks a browser to open the page, and tells how long that may take.
    fn invite(&mut self, browsers: &Browsers, patience: Duration) -> Result<Option<Duration>> {
        let name = self.name.as_str();
        let way = (name != REMOTE).then(|| way_to(name)).transpose()?;
        let server = match &mut self.server {
            Some(server) => server,
            none => {
                let listen = browsers.listen.as_deref().filter(|_| name == REMOTE);
                none.insert(Server::start(listen).map_err(|error| {
                    let address = listen.unwrap_or("the loopback address");
                    Diagnostic::error(Code::NoDriver, format!("cannot listen on {address}: {error}"))
                })?)
            }
        };
        let cannot_start =
            |error| Diagnostic::error(Code::NoDriver, format!("cannot start the browser `{name}`: {error}"));
        match way {
            None if self.has_begun => return Ok(Some(patience)),
            None => {
                (browsers.announce)(Notice::Listening(&server.url));
                return Ok(None);
            }
            Some(Way::Open(None)) => open::that_detached(&server.url).map_err(cannot_start)?,
            Some(Way::Open(Some(application))) => {
                open::with_detached(&server.url, application).map_err(cannot_start)?
            }
            Some(Way::Start(start)) => {
                if !start.has_sandbox && !self.has_begun {
                    (browsers.announce)(Notice::NoSandbox(name));
                }
                self.keeper = Some(Keeper::start(&browsers.executable, start, &server.url).map_err(cannot_start)?);
            }
        }
        Ok(Some(START_LIMIT))
    }

    fn await_page(&mut self, limit: Option<Duration>) -> Result<()> {
        let (started, name) = (Instant::now(), &self.name);
        while let Some(server) = self.server.as_ref().filter(|_| limit.is_none_or(|limit| started.elapsed() < limit)) {
            if let Ok(stream) = server.sockets.recv_timeout(Duration::from_millis(50)) {
                self.link = Some(Link::new(stream));
                return Ok(());
            }
            if let Some(words) = self.keeper.as_mut().and_then(Keeper::last_words) {
                let fault = Diagnostic::error(
                    Code::NoDriver,
                    format!("the browser `{name}` ended before it opened glc's page"),
                );
                return Err(fault.with_helps((!words.is_empty()).then(|| format!("it said:\n{words}"))).into());
            }
        }
        let message = format!(
            "the browser `{name}` did not open glc's page within {} s",
            limit.unwrap_or_default().as_secs_f64()
        );
        let address =
            self.server.as_ref().filter(|_| self.keeper.is_none()).map(|server| format!("it is at {}", server.url));
        Err(Diagnostic::error(Code::NoDriver, message).with_helps(address).into())
    }

    /// A browser that glc started is ended, and the next run gets a fresh one. Any other page may connect again.
    fn hang_up(&mut self) {
        self.link = None;
        self.described.clear();
        if self.keeper.take().is_some() {
            self.server = None;
        }
    }

    pub(super) fn tell(&mut self, batch: Batch, deadline: Deadline) -> Result<(), Halt> {
        self.link.as_mut().ok_or(Halt::Closed)?.send(batch, None, deadline.at)
    }

    pub(super) fn ask<T: DeserializeOwned>(
        &mut self,
        batch: Batch,
        question: Value,
        floats: usize,
        deadline: Deadline,
    ) -> Result<(T, Vec<f32>), Halt> {
        let link = self.link.as_mut().ok_or(Halt::Closed)?;
        link.send(batch, Some(question), deadline.at).and_then(|()| link.receive(floats))
    }

    /// It also hangs up on a page that can no longer be relied on.
    pub(super) fn explain(&mut self, halt: Halt, deadline: Deadline) -> Diagnostic {
        let browser = self
            .described
            .values()
            .next()
            .map_or_else(|| format!("the browser `{}`", self.name), |known| known.browser.clone());
        // Chromium denies WebGL to a page that has lost several contexts.
        if !matches!(&halt, Halt::Failed(failure) if failure.kind != FailureKind::Lost || self.keeper.is_none()) {
            self.hang_up();
        }
        let error = Diagnostic::error;
        match halt {
            Halt::TimedOut => {
                error(Code::Timeout, format!("{browser} was still running after {} s", deadline.timeout.as_secs_f64()))
                    .with_help(
                        "look for a loop that never ends, or raise `--timeout`; `--gpu reference` names the loop",
                    )
            }
            Halt::Closed => error(Code::DriverCrash, format!("the connection to {browser} was lost"))
                .with_help("its tab was closed, it crashed, or the network dropped"),
            Halt::Malformed(why) => error(Code::DriverCrash, format!("glc refuses a reply of {browser}, since {why}")),
            Halt::Failed(Failure { kind, message, .. }) => {
                let (code, what) = match kind {
                    FailureKind::Unavailable => (Code::NoDriver, "cannot run shaders of this kind"),
                    FailureKind::Missing => (Code::MissingExtension, "lacks what the program needs"),
                    FailureKind::Lost => (Code::GlError, "lost its context"),
                    FailureKind::Rejected | FailureKind::Error => (Code::GlError, "reports an error"),
                };
                error(code, format!("{browser} {what}: {:.2000}", message.trim()))
            }
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.link.take().filter(|_| self.keeper.is_none()).into_iter().for_each(|link| link.close(Farewell::Finished));
    }
}
