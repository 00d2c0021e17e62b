//! One compiled case in one browser.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::link::{Batch, Halt};
use super::protocol::{Api, Description, Failure, FailureKind, Part, Times};
use super::{Tab, commands};
use crate::back::webgpu::Interface;
use crate::check::{self, Analysis};
use crate::compile::{Compiled, Stage};
use crate::device::mesa::{self, Mesa};
use crate::device::{Deadline, Device, Draw, Id, Image, Outcome, Stop, Timings};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::layout::Format;
use crate::passes::{self, Lazy};

/// A batch that has grown this large is sent, so that the page can start on it.
const MOST_COMMANDS: usize = 1000;
const MOST_FLOATS: usize = 1 << 22;

/// A stage's program has the id of the texture that it writes.
pub struct InBrowser<'a> {
    tab: &'a mut Tab,
    description: &'a Description,
    compiled: &'a Compiled,
    api: Api,
    deadline: Deadline,
    batch: Batch,
    interfaces: FxHashMap<Id, Interface>,
    /// The programs whose loops the driver beneath might cut short.
    at_risk: Vec<Id>,
    timings: Timings,
}

impl<'a> InBrowser<'a> {
    pub fn new(tab: &'a mut Tab, description: &'a Description, compiled: &'a Compiled, deadline: Deadline) -> Self {
        let api = Api::of(&compiled.settings);
        let commands = vec![json!({"op": "begin", "title": compiled.case.title(), "api": api})];
        let (batch, (interfaces, at_risk, timings)) = (Batch { commands, ..Batch::default() }, Default::default());
        Self { tab, description, compiled, api, deadline, batch, interfaces, at_risk, timings }
    }

    /// Compiles and links the text that a run would. A shader is linked only if it is a pair.
    pub fn check_stage(&mut self, stage: &Stage) -> Result<()> {
        let is_whole = stage.drawing().is_none() || (stage.vertex.is_some() && stage.obstacles().is_empty());
        let queued = match is_whole {
            true => self.queue_build(stage),
            false => stage.parts().try_for_each(|part| self.queue(commands::compile_alone(stage.step.writes, part))),
        };
        queued.and_then(|()| self.finish()).map(drop).map_err(Stop::into_error)
    }

    fn queue_build(&mut self, stage: &Stage) -> Outcome<()> {
        let id = stage.step.writes;
        if self.api != Api::Webgpu {
            return self.queue(commands::build_program(id, stage));
        }
        let (command, interface) = commands::build_pipeline(id, stage)?;
        self.interfaces.insert(id, interface);
        self.queue(command)
    }

    fn queue(&mut self, command: Value) -> Outcome<()> {
        self.batch.commands.push(command);
        if self.batch.commands.len() < MOST_COMMANDS && self.batch.floats.len() < MOST_FLOATS {
            return Ok(());
        }
        self.tab.tell(std::mem::take(&mut self.batch), self.deadline).map_err(|halt| self.explain(halt).into())
    }

    fn ask(&mut self, question: Value, floats: usize) -> Outcome<Vec<f32>> {
        let answer = self.tab.ask::<Times>(std::mem::take(&mut self.batch), question, floats, self.deadline);
        let (times, floats) = answer.map_err(|halt| self.explain(halt))?;
        self.timings += times.into();
        Ok(floats)
    }

    fn explain(&mut self, halt: Halt) -> Error {
        if let Halt::Failed(Failure { kind: FailureKind::Rejected, message, program, part: Some(part) }) = &halt
            && let Some(stage) = self.compiled.all_stages().find(|stage| Some(stage.step.writes) == *program)
        {
            return rejection(stage, *part, &format!("{message:.20000}"), &self.description.browser);
        }
        let is_mute = |stage: &Stage| self.api != Api::Webgpu && stage.module.colour_output(stage.entry).is_none();
        let is_refused = matches!(halt, Halt::Failed(Failure { kind: FailureKind::Error, .. }));
        let help = (is_refused && self.compiled.stages.iter().any(is_mute))
            .then(|| "WebGL refuses to draw with a shader that writes no output".to_owned());
        self.tab.explain(halt, self.deadline).with_helps(help).into()
    }

    fn mesa(&self) -> Option<Mesa> {
        Mesa::of(&self.description.capabilities).or(self.description.cuts_loops.then_some(Mesa::Llvmpipe))
    }
}

fn rejection(stage: &Stage, part: Part, log: &str, browser: &str) -> Error {
    // The lines of these logs are not those of the user's text.
    if matches!(part, Part::Wgsl | Part::Link) {
        let what = if part == Part::Wgsl { "rejects the shader's WGSL" } else { "cannot link the shader" };
        let fault = Diagnostic::error(Code::DriverRejected, format!("{browser} {what}"));
        return fault.with_help(format!("its log says:\n{}", log.trim())).into();
    }
    let stage = stage.vertex.as_deref().filter(|_| part == Part::Vertex).unwrap_or(stage);
    let analysis = Analysis::new(stage.shader().clone(), stage.analysis.language);
    analysis.map_or_else(|error| error, |analysis| check::map_log(&analysis, log, browser))
}

impl Device for InBrowser<'_> {
    fn build(&mut self, stage: &Stage) -> Outcome<()> {
        for (mesa, part) in self.mesa().into_iter().flat_map(|mesa| stage.parts().map(move |part| (mesa, part))) {
            let mut module = part.module.clone();
            passes::normalize(&mut module, part.entry, Lazy::None);
            mesa.known_fault(&module, part.entry).map_or(Ok(()), |why| Err(Stop::Unfit(why)))?;
            let is_at_risk = mesa == Mesa::Llvmpipe && mesa::may_spend_budget(&module, part.entry);
            self.at_risk.extend(is_at_risk.then_some(stage.step.writes));
        }
        self.queue_build(stage)
    }

    fn may_cut_loops(&self, stage: &Stage) -> bool {
        self.at_risk.contains(&stage.step.writes)
    }

    fn allocate(&mut self, id: Id, content: Option<&Arc<Image>>) -> Outcome<()> {
        let layout = &self.compiled.textures[id].layout;
        let content = content.map(|image| {
            let start = self.batch.floats.len();
            self.batch.floats.extend_from_slice(&image.floats);
            json!({"start": start, "length": image.floats.len(), "channels": image.channels})
        });
        let (width, height, format) = (layout.width(), layout.height(), Format::of(layout, &self.compiled.settings));
        self.queue(match self.api {
            Api::Webgpu => json!({"op": "allocate", "id": id, "floats": layout.slots(), "content": content}),
            _ => json!({"op": "allocate", "id": id, "width": width, "height": height, "format": format, "content": content}),
        })
    }

    fn free(&mut self, id: Id) -> Outcome<()> {
        self.queue(json!({"op": "free", "id": id}))
    }

    fn swap(&mut self, ids: [Id; 2]) -> Outcome<()> {
        self.queue(json!({"op": "swap", "ids": ids}))
    }

    fn set_deadline(&mut self, deadline: Deadline) {
        self.deadline = deadline;
    }

    fn draw(&mut self, draw: &Draw<'_>) -> Outcome<()> {
        let interface = self.interfaces.get(&draw.stage.step.writes);
        self.queue(interface.map_or_else(|| commands::draw(draw), |interface| commands::dispatch(draw, interface)))
    }

    fn download(&mut self, id: Id, channels: usize) -> Outcome<Arc<Image>> {
        let layout = &self.compiled.textures[id].layout;
        let (texels, channels) = match self.api {
            Api::Webgpu => (layout.texels(), layout.lanes()),
            _ => (layout.width() * layout.height(), channels),
        };
        let is_picture = self
            .compiled
            .stages
            .iter()
            .any(|stage| stage.step.writes == id && stage.drawing().is_some() && !stage.is_call());
        let question = json!({"op": "download", "id": id, "channels": channels, "picture": is_picture});
        Ok(Arc::new(Image::new(self.ask(question, texels * channels)?, channels)))
    }

    fn start_timer(&mut self) -> Outcome<()> {
        self.queue(json!({"op": "startTimer"}))
    }

    fn finish(&mut self) -> Outcome<Timings> {
        self.ask(json!({"op": "finish"}), 0).map(|_| std::mem::take(&mut self.timings))
    }

    fn clock(&self) -> &'static str {
        "fence"
    }
}
